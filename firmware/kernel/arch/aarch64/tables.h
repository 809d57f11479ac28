/* Builds translation tables that map physical addresses to themselves. Runs with the MMU off. */
#pragma once
#include "kernel/core/base.h"

enum { TABLE_ENTRIES = 512, FENCE_ADDRESS_BITS = 32 };

struct table_builder {
    uint64_t *root; /* at level 1 */
    uint64_t *next_page, *end;
};

void tables_begin(struct table_builder *builder, void *memory, size_t bytes);
void tables_map(struct table_builder *builder, uint64_t address, uint64_t bytes,
                uint64_t attributes);

/* Builds the stage-2 tables and the EL2 vectors. Each core then turns them on for itself. */
void fence_build(void);
void fence_enable(void);

/* VTTBR_EL2 for Linux's own view. */
uint64_t fence_tables(void);

const struct bh_rules *boot_rules(void);
