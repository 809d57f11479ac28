// SPDX-License-Identifier: GPL-2.0
/* The lives of tenants. One is listed, under its key, from the start of its load until its pages
 * are back. No lock is held while waiting for one, so a slow tenant holds up no other. */
#include <linux/delay.h>
#include <linux/slab.h>

#include "driver.h"

enum { SHORTEST_NAP_US = 100, LONGEST_NAP_US = 5000, ZYGOTE_NAP_MS = 20 };

static DEFINE_MUTEX(listing);
static LIST_HEAD(tenants);
static DECLARE_WAIT_QUEUE_HEAD(changed);
static unsigned int changes;

/* Of the window, and of which tenant has which number. */
static DEFINE_MUTEX(donating);

static void free_tenant(struct kref *references)
{
    kfree(container_of(references, struct tenant, references));
}

void tenant_put(struct tenant *tenant)
{
    kref_put(&tenant->references, free_tenant);
}

static void tell_of_change(void)
{
    WRITE_ONCE(changes, changes + 1);
    wake_up_all(&changed);
}

static int explain(int status)
{
    static const struct {
        int status, error;
        const char *reason;
    } refusals[] = {
        {BH_E_LIMIT, -EUSERS, "as many are loaded as the rules allow"},
        {BH_E_QUOTA, -ENOMEM, "its secure RAM, or Linux's for the loader, is too small"},
        {BH_E_ADDRESS, -ENOMEM, "the donation is too small, or not in the window"},
        {BH_E_BUDGET, -EUSERS, "its partition has no CPU time left"},
        {BH_E_BUSY, -ENODEV, "the zygote has not started"},
        {BH_E_DENIED, -EACCES, "the rules allow none, or its key has one already"},
    };
    for (size_t index = 0; index < ARRAY_SIZE(refusals); index++) {
        if (refusals[index].status != status)
            continue;
        pr_warn_ratelimited("cannot load a tenant: %s\n", refusals[index].reason);
        return refusals[index].error;
    }
    pr_warn_ratelimited("cannot load a tenant: status %d\n", status);
    return -EIO;
}

static int donate(struct tenant *tenant)
{
    guard(mutex)(&donating);
    int error = window_take(&tenant->donation), status;
    if (error)
        return error;
    /* Early in a boot the zygote may still be on its way. */
    unsigned long deadline = jiffies + patience_jiffies();
    while ((status = bulkhead_load_tenant(&tenant->donation, &tenant->number)) == BH_E_BUSY &&
           tenant->number < 0 && time_before(jiffies, deadline))
        msleep(ZYGOTE_NAP_MS);
    if (tenant->number < 0)
        window_return(&tenant->donation);
    else
        portal_expect(tenant);
    return status < 0 ? explain(status) : 0;
}

static int try_reclaiming(struct tenant *tenant)
{
    guard(mutex)(&donating);
    int status;
    while ((status = secure_call(BH_CALL_TENANT_UNLOAD, tenant->number, 0, 0)) > 0)
        cond_resched();
    if (status == BH_E_BUSY)
        return status;
    portal_forget(tenant);
    window_return(&tenant->donation);
    return 0;
}

/* A tenant ends in its own turns, which it cannot put off. No bell says when it has. */
static void unload(struct tenant *tenant)
{
    calls_end(tenant);
    unsigned long nap_us = SHORTEST_NAP_US;
    while (tenant->number >= 0 && try_reclaiming(tenant)) {
        usleep_range(nap_us, nap_us + nap_us / 4);
        nap_us = min_t(unsigned long, 2 * nap_us, LONGEST_NAP_US);
    }
    portal_free(tenant);
    services_end(tenant);
    guard(mutex)(&listing);
    list_del(&tenant->link);
    tell_of_change();
}

/* Under the lock. True for the one caller that then has to unload it. */
static bool is_to_end(struct tenant *tenant)
{
    bool is_wanted = (tenant->sessions || tenant->holds) && !READ_ONCE(tenant->is_lost);
    if (is_wanted || tenant->state != TENANT_RUNNING)
        return false;
    tenant->state = TENANT_ENDING;
    return true;
}

/* Gives up a reference too. */
static void review(struct tenant *tenant)
{
    mutex_lock(&listing);
    bool ends = is_to_end(tenant);
    mutex_unlock(&listing);
    if (ends) {
        unload(tenant);
        refcount_dec(&tenant->references.refcount); /* the list's, and the caller's remains */
    }
    tenant_put(tenant);
}

static void evict(struct work_struct *work)
{
    review(container_of(work, struct tenant, eviction));
}

void tenant_evict(struct tenant *tenant, const char *reason)
{
    if (xchg(&tenant->is_lost, true))
        return;
    pr_warn_ratelimited("tenant %d is unloaded by force: %s\n", tenant->number, reason);
    wake_up_all(&tenant->news);
    kref_get(&tenant->references);
    queue_work(system_unbound_wq, &tenant->eviction);
}

static struct tenant *find(const u8 key[BH_KEY_BYTES])
{
    struct tenant *tenant;
    list_for_each_entry (tenant, &tenants, link)
        if (!memcmp(tenant->donation.key, key, BH_KEY_BYTES))
            return tenant;
    return NULL;
}

static struct tenant *make(const u8 key[BH_KEY_BYTES])
{
    if (list_count_nodes(&tenants) >= most_tenants)
        return ERR_PTR(explain(BH_E_LIMIT));
    struct tenant *tenant = kzalloc(sizeof(*tenant), GFP_KERNEL_ACCOUNT);
    if (!tenant)
        return ERR_PTR(-ENOMEM);
    kref_init(&tenant->references);
    memcpy(tenant->donation.key, key, BH_KEY_BYTES);
    tenant->number = -1;
    INIT_WORK(&tenant->eviction, evict);
    init_waitqueue_head(&tenant->news);
    spin_lock_init(&tenant->lock);
    INIT_LIST_HEAD(&tenant->calls);
    list_add_tail(&tenant->link, &tenants);
    return tenant;
}

/* NULL while another is loading or unloading the key's tenant. */
static struct tenant *try_joining(const u8 key[BH_KEY_BYTES], bool *is_new, unsigned int *seen)
{
    guard(mutex)(&listing);
    *seen = changes;
    struct tenant *tenant = find(key);
    *is_new = !tenant;
    if (*is_new)
        tenant = make(key);
    else if (tenant->state != TENANT_RUNNING || READ_ONCE(tenant->is_lost))
        return NULL;
    else if (tenant->sessions >= BH_TEE_SESSIONS)
        return ERR_PTR(-EMFILE);
    if (!IS_ERR(tenant)) {
        tenant->sessions++;
        kref_get(&tenant->references);
    }
    return tenant;
}

static int load(struct tenant *tenant)
{
    int error = donate(tenant);
    if (!error)
        error = portal_connect(tenant);
    guard(mutex)(&listing);
    if (error)
        WRITE_ONCE(tenant->is_lost, true);
    tenant->state = TENANT_RUNNING;
    tell_of_change();
    return error ?: READ_ONCE(tenant->is_lost) ? -ENOLINK : 0;
}

struct tenant *tenant_join(const u8 key[BH_KEY_BYTES])
{
    struct tenant *tenant;
    bool is_new;
    unsigned int seen;
    while (!(tenant = try_joining(key, &is_new, &seen)))
        if (wait_event_killable(changed, READ_ONCE(changes) != seen))
            return ERR_PTR(-EINTR);
    int error = is_new && !IS_ERR(tenant) ? load(tenant) : 0;
    if (error)
        tenant_leave(tenant);
    return error ? ERR_PTR(error) : tenant;
}

void tenant_leave(struct tenant *tenant)
{
    scoped_guard(mutex, &listing) tenant->sessions--;
    review(tenant);
}

int tenant_hold(const u8 key[BH_KEY_BYTES])
{
    struct tenant *tenant = tenant_join(key);
    if (IS_ERR(tenant))
        return (int)PTR_ERR(tenant);
    scoped_guard(mutex, &listing) tenant->holds += tenant->holds < UINT_MAX;
    tenant_leave(tenant);
    return 0;
}

int tenant_release(const u8 key[BH_KEY_BYTES])
{
    struct tenant *tenant;
    scoped_guard(mutex, &listing)
    {
        tenant = find(key);
        if (!tenant || !tenant->holds)
            return -ESRCH;
        tenant->holds--;
        kref_get(&tenant->references);
    }
    review(tenant);
    return 0;
}

ssize_t tenants_show(char *page)
{
    guard(mutex)(&listing);
    int bytes = 0;
    const struct tenant *tenant;
    list_for_each_entry (tenant, &tenants, link)
        if (tenant->state != TENANT_LOADING && tenant->number >= 0)
            bytes += sysfs_emit_at(page, bytes, "%d %*phN %#llx %llu %u %u\n", tenant->number,
                                   BH_KEY_BYTES, tenant->donation.key, tenant->donation.address,
                                   tenant->donation.pages, tenant->sessions, tenant->holds);
    return bytes;
}
