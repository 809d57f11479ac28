#include "tables.h"

#include "pte.h"

enum { LEVEL1_BITS = 30, LEVEL2_BITS = 21, LEVEL3_BITS = 12 };

static uint64_t *new_table(struct table_builder *builder)
{
    /* Nothing can be reported this early. The board's map has outgrown its tables. */
    while (builder->next_page == builder->end)
        INSTRUCTION("wfi");
    volatile uint64_t *table = builder->next_page;
    for (unsigned index = 0; index < TABLE_ENTRIES; index++)
        table[index] = 0;
    builder->next_page += TABLE_ENTRIES;
    return (uint64_t *)table;
}

void tables_begin(struct table_builder *builder, void *memory, size_t bytes)
{
    builder->next_page = memory;
    builder->end = builder->next_page + bytes / sizeof(uint64_t);
    builder->root = new_table(builder);
}

static uint64_t *entry_below(struct table_builder *builder, uint64_t *entry, uint64_t index)
{
    if (!pte_valid(*entry))
        *entry = pte_table((uint64_t)new_table(builder));
    return (uint64_t *)pte_address(*entry) + index % TABLE_ENTRIES;
}

void tables_map(struct table_builder *builder, uint64_t address, uint64_t bytes,
                uint64_t attributes)
{
    attributes |= PTE_VALID | PTE_AF | PTE_SH_INNER;
    for (uint64_t end = address + bytes; address < end;) {
        uint64_t *entry =
            entry_below(builder, &builder->root[address >> LEVEL1_BITS], address >> LEVEL2_BITS);
        if (address % BIT(LEVEL2_BITS) == 0 && end - address >= BIT(LEVEL2_BITS)) {
            *entry = address | attributes;
            address += BIT(LEVEL2_BITS);
        } else {
            *entry_below(builder, entry, address >> LEVEL3_BITS) =
                address | attributes | PTE_TABLE_OR_PAGE;
            address += PAGE_BYTES;
        }
    }
}
