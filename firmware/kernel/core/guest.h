/* A tenant's guests: abi/tenant.h. Only the tenant's own thread comes here. A guest's space is paid
 * for by the tenant, and holds nothing but the tenant's own pages. While a guest runs, the task's
 * space is the guest's, and its kind lets it make no call. */
#pragma once
#include "kernel/core/task.h"

/* A guest's space is made when it is first given a page. The first two also take number 0. */
int guest_map(struct task *task, uint64_t guest, user_addr address, uint64_t page, uint64_t access);
int guest_unmap(struct task *task, uint64_t guest, user_addr address);
int guest_give(struct task *task, uint64_t guest, user_addr address, user_addr source,
               uint64_t access);

/* BH_E_BUSY until it is gone. From the first step on it can be neither changed nor run. */
int guest_destroy(struct task *task, uint64_t guest);

/* False if there is no such guest. */
bool guest_enter(struct task *task, uint64_t guest);

/* If it is in one. */
void guest_leave(struct task *task);
