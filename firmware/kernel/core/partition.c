#include "kernel/core/partition.h"

const struct board *board;
const struct bh_rules *rules;
struct partition partitions[BH_MAX_PARTITIONS];

void partitions_init(const struct board *described)
{
    board = described;
    rules = described->rules;
    ASSERT(rules->magic == BH_RULES_MAGIC && rules->version == BH_RULES_VERSION);
    ASSERT(rules->partition_count <= BH_MAX_PARTITIONS && rules->topic_count <= BH_MAX_TOPICS);
    ASSERT(rules->program_count <= BH_MAX_PROGRAMS);
    ASSERT(rules->linux_partition < rules->partition_count);
    ASSERT(rules->core_count >= 1 && rules->core_count <= BH_MAX_CORES);
    for (uint32_t id = 0; id < rules->partition_count; id++) {
        ASSERT(rules->partitions[id].cores && rules->partitions[id].cores < BIT(rules->core_count));
        partitions[id] = (struct partition){.rule = &rules->partitions[id], .id = (uint8_t)id};
        slabs_init(&partitions[id].slabs);
    }
}

struct partition *partition_find(const struct name *name)
{
    for (uint32_t id = 0; id < rules->partition_count; id++)
        if (name_is(name, rules->partitions[id].name))
            return &partitions[id];
    return NULL;
}

int program_find(const struct name *name)
{
    for (uint32_t id = 0; id < rules->program_count; id++)
        if (name_is(name, rules->programs[id].name))
            return (int)id;
    return BH_E_NOT_FOUND;
}

uint64_t ticks_from_us(uint64_t us)
{
    return us * arch_ticks_per_second() / 1000000;
}
