/* The partitions, and the rules and board that they were made from. Both are fixed at boot. */
#pragma once
#include "kernel/core/machine.h"
#include "kernel/core/slab.h"

struct partition {
    const struct bh_partition_rule *rule;
    uint8_t id;
    uint32_t used_pages; /* under the page lock */
    struct slabs slabs;
    struct server *server; /* on its first core, which serves its devices */
};

extern const struct board *board;
extern const struct bh_rules *rules;
extern struct partition partitions[BH_MAX_PARTITIONS];

void partitions_init(const struct board *described);

/* NULL if there is none. */
struct partition *partition_find(const struct name *name);

/* A program's index, or BH_E_NOT_FOUND. */
int program_find(const struct name *name);

uint64_t ticks_from_us(uint64_t us);

static inline struct partition *linux_partition(void)
{
    return &partitions[rules->linux_partition];
}
