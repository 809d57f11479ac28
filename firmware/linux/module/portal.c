// SPDX-License-Identifier: GPL-2.0
/* /dev/bulkhead-portal: which portals are open, and which proxy serves each. */
#include "portal.h"

#include <linux/io.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "abi/portal.h"
#include "abi/proxy.h"
#include "bulkhead_tenants.h"

struct proxy {
    struct portal *portal;
    struct list_head reservation;
    char program[BH_NAME_BYTES];
    u64 first_serial; /* of the portals that it has reserved */
};

static DEFINE_MUTEX(listing);
static struct portal *portals[BH_MAX_PORTALS];
static u64 next_serial;
static LIST_HEAD(reservations);
static DECLARE_WAIT_QUEUE_HEAD(claimants);
static unsigned int changes;
static bulkhead_portal_watcher *tenants_watcher;

/* What the secure kernel writes to. NULL until somebody has a use for the news. */
static struct {
    u64 news;
    struct bh_portal_info info;
} * said;

static void free_portal(struct kref *users)
{
    struct portal *portal = container_of(users, struct portal, users);
    portal_free_pages(portal);
    kfree(portal);
}

static void tell_claimants(void)
{
    WRITE_ONCE(changes, changes + 1);
    wake_up_interruptible_all(&claimants);
}

static void ring(struct portal *portal)
{
    atomic_set_release(&portal->has_rung, 1);
    wake_up_interruptible(&portal->listeners);
}

static struct portal *make_portal(const struct bh_portal_info *info)
{
    struct portal *portal = kzalloc(sizeof(*portal), GFP_KERNEL | __GFP_NOFAIL);
    kref_init(&portal->users);
    portal->ticket = info->ticket;
    portal->serial = next_serial++;
    portal->most_pages = info->most_pages;
    memcpy(portal->program, info->program, BH_NAME_BYTES);
    init_waitqueue_head(&portal->listeners);
    mutex_init(&portal->lock);
    return portal;
}

static void look_at(unsigned int number)
{
    const struct bh_portal_info *info = &said->info;
    bool is_open = secure_call(BH_CALL_PORTAL_INFO, number, virt_to_phys(&said->info), 0) == BH_OK;
    bool is_tenants = is_open && info->tenant;
    if (tenants_watcher && (is_tenants || !is_open))
        tenants_watcher(number, is_open ? info : NULL);
    if (is_tenants)
        return;
    struct portal *portal = portals[number];
    if (portal && is_open && portal->ticket == info->ticket) {
        ring(portal);
        return;
    }
    if (portal) {
        WRITE_ONCE(portal->is_closed, true);
        wake_up_interruptible_all(&portal->listeners);
        kref_put(&portal->users, free_portal);
        portals[number] = NULL;
    }
    /* One that an earlier Linux has left is for its enclave to close. */
    if (is_open && !info->is_left && !info->lent_pages &&
        info->room_pages >= BH_PROXY_LEAST_PAGES) {
        portals[number] = make_portal(info);
        tell_claimants();
    }
}

static void take_news(u64 news)
{
    if (secure_call(BH_CALL_PORTAL_NEWS, virt_to_phys(&said->news), 0, 0) == BH_OK)
        news |= said->news;
    for (; news; news &= news - 1)
        look_at(__ffs64(news));
}

void portals_doorbell(void)
{
    guard(mutex)(&listing);
    if (said)
        take_news(0);
}

static int begin_listening(void)
{
    if (said)
        return 0;
    said = kzalloc(sizeof(*said), GFP_KERNEL);
    if (!said)
        return -ENOMEM;
    take_news(U64_MAX); /* An earlier Linux may have taken the news of some. */
    return 0;
}

int bulkhead_watch_tenants(bulkhead_portal_watcher *watcher)
{
    guard(mutex)(&listing);
    int error = tenants_watcher ? -EBUSY : begin_listening();
    if (!error)
        tenants_watcher = watcher;
    return error;
}
EXPORT_SYMBOL_GPL(bulkhead_watch_tenants);

void bulkhead_look_at_portals(u64 also)
{
    guard(mutex)(&listing);
    if (said)
        take_news(also);
}
EXPORT_SYMBOL_GPL(bulkhead_look_at_portals);

static bool is_for(const struct portal *portal, const char *program, u64 first_serial)
{
    return !strncmp(portal->program, program, BH_NAME_BYTES) && portal->serial >= first_serial;
}

static bool is_reserved(const struct portal *portal)
{
    struct proxy *proxy;
    list_for_each_entry (proxy, &reservations, reservation)
        if (is_for(portal, proxy->program, proxy->first_serial))
            return true;
    return false;
}

static void end_reservation(struct proxy *proxy)
{
    if (list_empty(&proxy->reservation))
        return;
    list_del_init(&proxy->reservation);
    tell_claimants();
}

static int reserve(struct proxy *proxy, const struct bulkhead_claim *claim)
{
    guard(mutex)(&listing);
    if (proxy->portal || !list_empty(&proxy->reservation))
        return -EBUSY;
    take_news(0);
    memcpy(proxy->program, claim->program, BH_NAME_BYTES);
    proxy->first_serial = next_serial;
    list_add_tail(&proxy->reservation, &reservations);
    return 0;
}

/* The oldest, as a later reservation could not take that one. */
static int try_claiming(struct proxy *proxy, struct bulkhead_claim *claim, unsigned int *seen)
{
    guard(mutex)(&listing);
    *seen = changes;
    if (proxy->portal)
        return -EBUSY;
    struct portal *oldest = NULL;
    for (unsigned int number = 0; number < BH_MAX_PORTALS; number++) {
        struct portal *portal = portals[number];
        if (!portal || portal->is_claimed || (oldest && oldest->serial < portal->serial))
            continue;
        if (claim->program[0] ? is_for(portal, claim->program, proxy->first_serial)
                              : !is_reserved(portal))
            oldest = portal;
    }
    if (!oldest)
        return -EAGAIN;
    oldest->is_claimed = true;
    kref_get(&oldest->users);
    smp_store_release(&proxy->portal, oldest);
    memcpy(claim->program, oldest->program, BH_NAME_BYTES);
    claim->most_pages = oldest->most_pages;
    end_reservation(proxy);
    return 0;
}

static int claim_one(struct proxy *proxy, struct bulkhead_claim *claim)
{
    long left =
        claim->timeout_ms ? (long)msecs_to_jiffies(claim->timeout_ms) : MAX_SCHEDULE_TIMEOUT;
    for (;;) {
        unsigned int seen;
        int error = try_claiming(proxy, claim, &seen);
        if (error != -EAGAIN)
            return error;
        left = wait_event_interruptible_timeout(claimants, READ_ONCE(changes) != seen, left);
        if (left <= 0)
            return left ? (int)left : -ETIMEDOUT;
    }
}

static int find_portal(struct proxy *proxy, unsigned int command, void __user *argument)
{
    struct bulkhead_claim claim;
    if (copy_from_user(&claim, argument, sizeof(claim)))
        return -EFAULT;
    if (command == BULKHEAD_PORTAL_RESERVE)
        return reserve(proxy, &claim);
    int error = claim_one(proxy, &claim);
    return !error && copy_to_user(argument, &claim, sizeof(claim)) ? -EFAULT : error;
}

static int await_bell(struct portal *portal)
{
    int error = wait_event_interruptible_exclusive(
        portal->listeners, atomic_xchg(&portal->has_rung, 0) || READ_ONCE(portal->is_closed));
    return READ_ONCE(portal->is_closed) ? -ENOLINK : error;
}

static long handle_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
    struct proxy *proxy = file->private_data;
    if (command == BULKHEAD_PORTAL_RESERVE || command == BULKHEAD_PORTAL_CLAIM)
        return find_portal(proxy, command, (void __user *)argument);
    struct portal *portal = smp_load_acquire(&proxy->portal);
    if (!portal)
        return -ENXIO;
    switch (command) {
    case BULKHEAD_PORTAL_LEND:
        return portal_lend(portal, argument);
    case BULKHEAD_PORTAL_WATCH:
        return portal_watch(portal, (int)argument);
    case BULKHEAD_PORTAL_WAIT:
        return await_bell(portal);
    case BULKHEAD_PORTAL_RING:
        ring(portal);
        return 0;
    case BULKHEAD_PORTAL_WAKE:
        return portal_wake(portal, false);
    default:
        return -ENOTTY;
    }
}

static int handle_mmap(struct file *file, struct vm_area_struct *area)
{
    struct proxy *proxy = file->private_data;
    struct portal *portal = smp_load_acquire(&proxy->portal);
    return portal ? portal_map(portal, area) : -ENXIO;
}

static int handle_open(struct inode *inode, struct file *file)
{
    guard(mutex)(&listing);
    int error = begin_listening();
    if (error)
        return error;
    struct proxy *proxy = file->private_data = kzalloc(sizeof(*proxy), GFP_KERNEL);
    if (!proxy)
        return -ENOMEM;
    INIT_LIST_HEAD(&proxy->reservation);
    return 0;
}

static int handle_release(struct inode *inode, struct file *file)
{
    struct proxy *proxy = file->private_data;
    scoped_guard(mutex, &listing) end_reservation(proxy);
    if (proxy->portal) {
        portal_unwatch(proxy->portal);
        portal_wake(proxy->portal, true);
        kref_put(&proxy->portal->users, free_portal);
    }
    kfree(proxy);
    return 0;
}

static const struct file_operations operations = {
    .owner = THIS_MODULE,
    .open = handle_open,
    .unlocked_ioctl = handle_ioctl,
    .mmap = handle_mmap,
    .release = handle_release,
};

static struct miscdevice node = {MISC_DYNAMIC_MINOR, "bulkhead-portal", &operations};

int portals_init(void)
{
    return misc_register(&node);
}
