/* Tenants for the fixture's system. Tests play the zygote, the loaders and Linux's driver. */
#pragma once
#include "abi/tenant.h"
#include "fixture.h"

enum {
    TENANTS = 3,
    TENANT_TICKS = 500, /* of each period */
    TENANT_PAGES = 24,
    MOST_DONATED = BH_FENCE_STEP_PAGES + 8,
    WINDOW_PAGES = 4 * MOST_DONATED,
    LEASE = 100000,
    TRUSTED = SPARE, /* the device */
};

/* The zygote's pages. Each begins with its own address. */
enum {
    CODE = BH_PROGRAM_START,
    CONSTANTS = CODE + BH_PAGE_BYTES,
    DATA = CONSTANTS + BH_PAGE_BYTES,
    DATA_PAGES = 2,
    CLONE_ENTRY = CODE + 64,
    HANDLER = CODE + 128,
};

/* A tenant's frame is in its data, and so in its donation. */
#define TRAP_FRAME (DATA + PAGE_BYTES / 2)

extern struct task *zygote;

/* Before boot: that program is to be the zygote, and its partition the tenants'. */
void add_tenancy(unsigned program);

/* It has yet to freeze. As with one that boot starts, nobody can start another. */
void start_zygote(void);

/* With SURVEY as the zygote, which has frozen. */
void boot_tenancy(void);

uint64_t window_page(uint64_t page);

/* The developer's number is the last byte of the key. */
int ask_for_tenant(uint8_t developer, uint64_t address, uint64_t pages);

/* All the calls of a true loader, up to the first that fails. */
int clone_pages(struct task *loader);
int clone_zygote(struct task *loader);

/* The whole of a load. The donation's place in the window follows from the developer. */
struct task *new_tenant(uint8_t developer);

/* Lets time pass while it is busy. */
void unload(uint64_t number);

/* As the tenant's OS does, from its handler. */
bool enter_guest(struct task *tenant, uint64_t guest);
