/* What this architecture asks of a board, beyond core/machine.h. */
#pragma once
#include "kernel/core/machine.h"

enum region_use {
    REGION_READ_ONLY,     /* secure memory that the kernel only reads */
    REGION_POOL,          /* secure memory for the partitions */
    REGION_SECURE_DEVICE, /* hidden from Linux */
    REGION_FENCED,        /* non-secure memory, hidden from Linux */
    REGION_LINUX,         /* Linux's memory */
    REGION_LINUX_DEVICE,  /* Linux's alone */
    REGION_LINUX_DMA,     /* a DMA master, which Linux gets only if the rules say so */
    REGION_SHARED_DEVICE, /* one that tells the two worlds apart by itself */
};

struct region {
    uint64_t address, bytes;
    enum region_use use;
};

/* Read before the MMU is on, so it holds no pointers. Linux sees nothing that it does not list. */
struct memory_map {
    uint64_t fence_address, fence_bytes; /* within a REGION_FENCED */
    uint64_t rules_address;
    uint64_t linux_entry, linux_tree;
    uint64_t linux_end;        /* of the REGION_LINUX that ends with the tenants' window */
    struct region regions[16]; /* up to the first empty one */
    uint64_t card_pages[BH_MAX_DEVICES]; /* as in struct board. Linux gets those that it owns */
};

extern const struct memory_map platform_memory;

/* On core 0: sets up the interrupt controller and the devices. */
const struct board *platform_init(void);

/* On each of the others. It does not return on one that the rules do not use. */
void platform_join(void);

/* On a core where Linux is about to start afresh: drops what an earlier Linux left pending. */
void platform_reset_linux_core(void);

/* Whether Linux's WFI should give the core back. If not, Linux idles on its own time. */
bool platform_traps_wfi(void);

/* Handles one pending secure interrupt. */
void platform_interrupt(void);

/* Sleeps until the time or a secure interrupt, or returns sooner. */
void platform_idle(uint64_t until_ticks);

/* For the platform: the secure timer, whose interrupt it ends with alarm_set(NEVER). */
void alarm_set(uint64_t due_ticks);

/* For the platform, outside the scheduler: sleeps until the time, or until an interrupt is pending.
 */
void nap_until(uint64_t due_ticks);
void nap_briefly(void);

/* For a platform that needs that many cores to join before the kernel is up. */
void cores_release(uint64_t count);

/* Why the kernel stopped, or empty. */
extern char crash_reason[];

static inline volatile uint32_t *mmio32(uint64_t address)
{
    return arch_virtual(address);
}

static inline volatile uint8_t *mmio8(uint64_t address)
{
    return arch_virtual(address);
}

/* For a driver that the unit tests run against a model of its device. */
static inline uint32_t mmio_read(uint64_t address)
{
    return *mmio32(address);
}

static inline void mmio_write(uint64_t address, uint32_t value)
{
    *mmio32(address) = value;
}

/* Accesses to one device keep their order by themselves, but those to two do not. */
static inline void mmio_barrier(void)
{
    INSTRUCTION("dsb sy");
}
