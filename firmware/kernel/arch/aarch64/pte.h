/* VMSAv8-64 descriptors with a 4 KiB granule. */
#pragma once
#include "arch.h"
#include "kernel/core/base.h"

#define PTE_VALID BIT(0)
#define PTE_TABLE_OR_PAGE BIT(1)
#define PTE_ATTR_DEVICE BIT(2)
#define PTE_NS BIT(5)
#define PTE_AP_EL0 BIT(6)
#define PTE_AP_READ_ONLY BIT(7)
#define PTE_SH_INNER (BIT(8) | BIT(9))
#define PTE_AF BIT(10)
#define PTE_NG BIT(11)
#define PTE_PXN BIT(53)
#define PTE_UXN BIT(54)
#define PTE_BORROWED BIT(55) /* a bit left to software */
#define PTE_UXN_TABLE BIT(60)
#define PTE_ADDRESS (BIT(48) - PAGE_BYTES)

#define PTE_S2_NORMAL (UINT64_C(0xf) << 2)
#define PTE_S2_DEVICE (UINT64_C(0x1) << 2)
#define PTE_S2_READ BIT(6)
#define PTE_S2_READ_WRITE (BIT(6) | BIT(7))
#define PTE_S2_XN BIT(54)

static inline bool pte_valid(uint64_t entry)
{
    return entry & PTE_VALID;
}

static inline bool pte_borrowed(uint64_t entry)
{
    return entry & PTE_BORROWED;
}

static inline bool pte_writable(uint64_t entry)
{
    return !(entry & PTE_AP_READ_ONLY);
}

static inline uint64_t pte_address(uint64_t entry)
{
    return entry & PTE_ADDRESS;
}

static inline uint64_t pte_table(uint64_t address)
{
    return address | PTE_VALID | PTE_TABLE_OR_PAGE;
}

static inline uint64_t pte_user_page(uint64_t address, uint64_t access, bool borrowed)
{
    return address | PTE_VALID | PTE_TABLE_OR_PAGE | PTE_AP_EL0 | PTE_SH_INNER | PTE_AF | PTE_NG |
           PTE_PXN | (access & BH_WRITE ? 0 : PTE_AP_READ_ONLY) |
           (access & BH_EXECUTE ? 0 : PTE_UXN) | (borrowed ? PTE_BORROWED : 0);
}

/* The walker must see the page's contents before the entry, and the entry before its first use. */
static inline void pte_store(uint64_t *entry, uint64_t value)
{
    arch_table_barrier();
    arch_store_entry(entry, value);
    arch_table_barrier();
}
