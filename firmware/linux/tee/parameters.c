// SPDX-License-Identifier: GPL-2.0
/* Clients' memory, and its copies in a tenant's portal. A portal cannot give a page back, so a
 * client's own pages are never lent. */
#include <linux/highmem.h>
#include <linux/mm.h>

#include "driver.h"

enum { MEMORY_ALIGN = 16, TYPE_BITS = 4 };

/* The bits of a parameter's type, which are the same for Linux and GlobalPlatform. */
enum { TYPE_INPUT = 1, TYPE_OUTPUT = 2, TYPE_MEMORY = 4 };

static int pool_allocate(struct tee_shm_pool *pool, struct tee_shm *memory, size_t bytes,
                         size_t align)
{
    if (bytes > PAGE_SIZE << MAX_PAGE_ORDER)
        return -ENOMEM;
    return tee_dyn_shm_alloc_helper(memory, max_t(size_t, bytes, 1), align, NULL);
}

static void pool_free(struct tee_shm_pool *pool, struct tee_shm *memory)
{
    tee_dyn_shm_free_helper(memory, NULL);
}

static void pool_destroy(struct tee_shm_pool *pool)
{
}

static const struct tee_shm_pool_ops pool_operations = {pool_allocate, pool_free, pool_destroy};
struct tee_shm_pool shared_pool = {&pool_operations};

/* Linux pins a client's pages where they are. In the window that would keep a tenant out for as
 * long as the client likes, so there they are pinned again in the way that moves them first. */
int shared_register(struct tee_context *context, struct tee_shm *memory, struct page **pages,
                    size_t count, unsigned long start)
{
    size_t outside = 0;
    while (outside < count && !window_has(pages[outside]))
        outside++;
    if (outside == count || !(memory->flags & TEE_SHM_USER_MAPPED))
        return 0;
    unpin_user_pages(pages, count);
    int pinned =
        pin_user_pages_fast(start & PAGE_MASK, (int)count, FOLL_WRITE | FOLL_LONGTERM, pages);
    /* After a failure Linux unpins them all, which does nothing to this page. */
    for (size_t index = max(pinned, 0); index < count; index++)
        pages[index] = ZERO_PAGE(0);
    return pinned == count ? 0 : -EFAULT;
}

int shared_unregister(struct tee_context *context, struct tee_shm *memory)
{
    return 0;
}

static void copy(const struct tenant *tenant, size_t at, const struct tee_param_memref *memory,
                 size_t bytes, bool to_tenant)
{
    size_t from = memory->shm->offset + memory->shm_offs;
    while (bytes) {
        size_t step = min(bytes, PAGE_SIZE - max(offset_in_page(at), offset_in_page(from)));
        u8 *lent = page_address(tenant->pages[at / PAGE_SIZE]) + offset_in_page(at);
        u8 *own = page_address(memory->shm->pages[from / PAGE_SIZE]) + offset_in_page(from);
        memcpy(to_tenant ? lent : own, to_tenant ? own : lent, step);
        at += step;
        from += step;
        bytes -= step;
    }
}

/* A TA that has failed may leave an output as it is, and an earlier client's data was there. */
static void clear(const struct tenant *tenant, size_t at, size_t bytes)
{
    for (size_t step; bytes; at += step, bytes -= step) {
        step = min(bytes, PAGE_SIZE - offset_in_page(at));
        memzero_page(tenant->pages[at / PAGE_SIZE], offset_in_page(at), step);
    }
}

static int send_memory(struct tenant *tenant, const struct tee_param *from,
                       struct bh_tee_parameter *to, u64 *used_bytes)
{
    const struct tee_param_memref *memory = &from->u.memref;
    if (memory->size > U32_MAX)
        return -E2BIG;
    *to = (struct bh_tee_parameter){*used_bytes, memory->size, !memory->shm};
    if (!memory->shm)
        return 0;
    if (memory->shm_offs > memory->shm->size || memory->size > memory->shm->size - memory->shm_offs)
        return -EINVAL;
    *used_bytes += ALIGN(memory->size, MEMORY_ALIGN);
    int error = portal_make_room(tenant, *used_bytes);
    if (error)
        return error;
    if (from->attr & TYPE_INPUT)
        copy(tenant, to->a, memory, memory->size, true);
    else
        clear(tenant, to->a, memory->size);
    return 0;
}

int parameters_send(struct tenant *tenant, struct call *call)
{
    u64 used_bytes = 0;
    if (call->parameter_count > BH_TEE_PARAMETERS)
        return -EINVAL;
    for (unsigned int index = 0; index < call->parameter_count; index++) {
        const struct tee_param *from = &call->parameters[index];
        struct bh_tee_parameter *to = &call->request.parameters[index];
        if (from->attr == TYPE_MEMORY || from->attr > TEE_IOCTL_PARAM_ATTR_TYPE_MEMREF_INOUT)
            return -EINVAL;
        call->request.types |= from->attr << TYPE_BITS * index;
        int error = from->attr & TYPE_MEMORY ? send_memory(tenant, from, to, &used_bytes) : 0;
        if (error)
            return error;
        if (!(from->attr & TYPE_MEMORY) && from->attr & TYPE_INPUT)
            *to = (struct bh_tee_parameter){from->u.value.a, from->u.value.b};
    }
    return 0;
}

/* Types and places are the request's. A size beyond the buffer's is what the TA would need. */
void parameters_receive(const struct tenant *tenant, struct call *call,
                        const struct bh_tee_request *answer)
{
    for (unsigned int index = 0; index < call->parameter_count; index++) {
        const struct bh_tee_parameter *from = &answer->parameters[index];
        struct tee_param *to = &call->parameters[index];
        if (!(to->attr & TYPE_OUTPUT))
            continue;
        if (!(to->attr & TYPE_MEMORY)) {
            to->u.value = (struct tee_param_value){from->a, from->b};
            continue;
        }
        if (to->u.memref.shm && from->b <= to->u.memref.size)
            copy(tenant, call->request.parameters[index].a, &to->u.memref, from->b, false);
        to->u.memref.size = from->b;
    }
}
