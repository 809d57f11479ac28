/* Tenants: abi/tenant.h. Boot sets a record aside for each that the rules allow.
 *
 * A record is Linux's calls' to change, one at a time, except while its loader or its task uses it.
 * A donated page is fenced before anything maps it, and is zeroed and returned only once nothing
 * does. */
#pragma once
#include "abi/tenant.h"
#include "kernel/core/device.h"

struct tenant {
    struct lock lock;  /* of `task` */
    struct task *task; /* NULL before it starts, and once it is ending */
    uint32_t users;    /* its loader and its task */
    uint32_t number;
    struct name key;
    struct grant *grant; /* NULL: the record is vacant */
    uint64_t address;
    uint32_t pages, fenced_pages, cloned_pages;
    struct space *spaces[1 + BH_TENANT_GUESTS];
    struct device_user device;
};

void tenants_init(void);

/* For the zygote, which never runs again. Its clones start at the entry. */
int tenant_freeze(struct thread *zygote, uint64_t entry);

/* For Linux. The caller is the new record's first user. */
int tenant_admit(const struct task *linux_task, user_addr request, struct tenant **admitted);
int tenant_interrupt(uint64_t number);

/* One step. BH_E_BUSY while it is still ending, and then the pages that are yet to come back. */
int tenant_unload(uint64_t number);

/* For a restart of Linux: a step of any tenant's unloading. False once there are none. */
bool tenants_unload_step(void);

/* For its loader. The first is false once the whole donation is fenced. */
bool tenant_fence_step(struct tenant *tenant);
int tenant_clone(struct tenant *tenant, struct space *space, user_addr address);
int tenant_describe(const struct tenant *tenant, const struct task *loader, user_addr birth);

/* Starts the new task at the zygote's entry, as one more user. */
void tenant_start(struct tenant *tenant, struct task *task);

/* For its dying task: frees one piece of what only a tenant has. False once there is none. */
bool tenant_end_step(struct task *task);

void tenant_release(struct tenant *tenant);

static inline void *tenant_page(const struct tenant *tenant, uint64_t index)
{
    return index < tenant->pages ? arch_virtual(tenant->address + index * PAGE_BYTES) : NULL;
}
