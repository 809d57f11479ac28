// SPDX-License-Identifier: GPL-2.0
/* Offers a signed image or a tenant's pages to the secure kernel's loader, and waits for its
 * verdict. */
#include <linux/export.h>
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "bulkhead_tenants.h"
#include "module.h"

#define PIECE_BYTES SZ_1M

/* The secure kernel runs one load for Linux at a time. */
static DEFINE_MUTEX(starting);
static DECLARE_WAIT_QUEUE_HEAD(finished);

void start_doorbell(void)
{
    wake_up(&finished);
}

static int copy_image(struct bh_extent *extents, const char __user *image, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += PIECE_BYTES, extents++) {
        size_t piece_bytes = min_t(size_t, bytes - at, PIECE_BYTES);
        void *piece = alloc_pages_exact(piece_bytes, GFP_KERNEL | __GFP_NOWARN);
        if (!piece)
            return -ENOMEM;
        *extents =
            (struct bh_extent){virt_to_phys(piece), DIV_ROUND_UP(piece_bytes, BH_PAGE_BYTES)};
        if (copy_from_user(piece, image + at, piece_bytes))
            return -EFAULT;
    }
    return 0;
}

static int await_verdict(void)
{
    int status;
    wait_event(finished, (status = secure_call(BH_CALL_START_RESULT, 0, 0, 0)) != BH_E_BUSY);
    return status;
}

int bulkhead_load_tenant(const struct bh_tenant_request *request, int *number)
{
    guard(mutex)(&starting);
    *number = secure_call(BH_CALL_TENANT_LOAD, virt_to_phys(request), 0, 0);
    return *number < 0 ? *number : await_verdict();
}
EXPORT_SYMBOL_GPL(bulkhead_load_tenant);

static int load(struct bh_extent *extents, size_t count, size_t bytes)
{
    guard(mutex)(&starting);
    int share = secure_call(BH_CALL_SHARE, virt_to_phys(extents), count, 0);
    if (share < 0)
        return share;
    int status = secure_call(BH_CALL_START_SHARED, share, bytes, 0);
    if (status == BH_OK)
        status = await_verdict();
    secure_call(BH_CALL_UNSHARE, share, 0, 0);
    return status;
}

int start_enclave(struct bulkhead_request *request)
{
    size_t bytes = request->b;
    if (!bytes || bytes > (size_t)BH_MAX_EXTENTS * PIECE_BYTES) {
        request->result = BH_E_SIZE;
        return 0;
    }
    size_t count = DIV_ROUND_UP(bytes, PIECE_BYTES);
    struct bh_extent *extents = kcalloc(count, sizeof(*extents), GFP_KERNEL);
    if (!extents)
        return -ENOMEM;
    int error = copy_image(extents, u64_to_user_ptr(request->a), bytes);
    if (!error)
        request->result = load(extents, count, bytes);
    for (size_t i = 0; i < count && extents[i].pages; i++)
        free_pages_exact(phys_to_virt(extents[i].address), extents[i].pages * BH_PAGE_BYTES);
    kfree(extents);
    return error;
}
