#include "kernel/core/guest.h"

#include "kernel/core/tenant.h"

static bool is_usable(const struct space *space)
{
    return space && !space->table[0];
}

static int find_or_make(struct task *task, uint64_t guest, struct space **found)
{
    if (!task->tenant)
        return BH_E_DENIED;
    if (guest > BH_TENANT_GUESTS)
        return BH_E_INVALID;
    struct space **space = &task->tenant->spaces[guest];
    if (!*space)
        *space = space_create(task->account);
    *found = *space;
    return is_usable(*space) ? BH_OK : *space ? BH_E_BUSY : BH_E_QUOTA;
}

int guest_map(struct task *task, uint64_t guest, user_addr address, uint64_t page, uint64_t access)
{
    struct space *space;
    int status = find_or_make(task, guest, &space);
    if (status < 0)
        return status;
    const void *donated = tenant_page(task->tenant, page);
    return donated ? space_map_donated(space, address, donated, access) : BH_E_ADDRESS;
}

int guest_unmap(struct task *task, uint64_t guest, user_addr address)
{
    struct space *space;
    int status = find_or_make(task, guest, &space);
    return status < 0 ? status : space_unmap(space, address);
}

int guest_give(struct task *task, uint64_t guest, user_addr address, user_addr source,
               uint64_t access)
{
    struct space *space;
    int status = find_or_make(task, guest, &space);
    if (status < 0)
        return status;
    return guest ? space_give(task->space, source, space, address, access) : BH_E_INVALID;
}

int guest_destroy(struct task *task, uint64_t guest)
{
    if (!task->tenant || guest - 1 >= BH_TENANT_GUESTS)
        return task->tenant ? BH_E_INVALID : BH_E_DENIED;
    return space_destroy_some(&task->tenant->spaces[guest]) ? BH_E_BUSY : BH_OK;
}

static void change_space(struct task *task, uint64_t number)
{
    task->kind = number ? TASK_GUEST : TASK_ENCLAVE;
    task->space = task->tenant->spaces[number];
    arch_change_space(&task->thread->context, task->space->root, task->space->asid);
}

bool guest_enter(struct task *task, uint64_t guest)
{
    if (guest > BH_TENANT_GUESTS || !is_usable(task->tenant->spaces[guest]))
        return false;
    change_space(task, guest);
    return true;
}

void guest_leave(struct task *task)
{
    if (task->kind == TASK_GUEST)
        change_space(task, 0);
}
