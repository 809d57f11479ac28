// SPDX-License-Identifier: GPL-2.0
/* A channel without its guard: plain pages of Linux's, lent to the enclave's portal. As a guarded
 * channel's do, they keep their contents when either end dies. */
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "abi/portal.h"
#include "client.h"

static DEFINE_MUTEX(listing);
static struct channel channels[BH_MAX_CHANNELS];
static struct bh_portal_info *info; /* which the secure kernel writes to */

static bool is_its_portal(const struct channel *channel, u32 number)
{
    return secure_call(BH_CALL_PORTAL_INFO, number, virt_to_phys(info), 0) == BH_OK &&
           !strncmp(info->program, channel->enclave, BH_NAME_BYTES);
}

/* The enclave has one instance, so its portal keeps its number. */
static void lend(struct channel *channel)
{
    for (u32 number = 0; channel->number == BH_MAX_PORTALS && number < BH_MAX_PORTALS; number++)
        if (is_its_portal(channel, number))
            channel->number = number;
    if (!is_its_portal(channel, channel->number) || info->is_left || info->lent_pages ||
        info->room_pages < channel->pages)
        return;
    WRITE_ONCE(channel->ticket, info->ticket);
    for (u32 page = 0; page < channel->pages; page += BH_PORTAL_STEP_PAGES)
        secure_call(BH_CALL_PORTAL_LEND, channel->ticket,
                    virt_to_phys(channel->memory + page * PAGE_SIZE),
                    min_t(u32, channel->pages - page, BH_PORTAL_STEP_PAGES));
    secure_call(BH_CALL_PORTAL_WAKE, channel->ticket, false, 0);
}

void unguarded_lend(void)
{
    guard(mutex)(&listing);
    for (int i = 0; i < BH_MAX_CHANNELS && channels[i].memory; i++)
        lend(&channels[i]);
}

struct channel *unguarded_find(const struct bulkhead_unguarded *wanted)
{
    if (!wanted->pages || wanted->pages > BH_MAX_CHANNEL_PAGES)
        return ERR_PTR(-EINVAL);
    guard(mutex)(&listing);
    struct channel *channel = channels;
    for (; channel < channels + BH_MAX_CHANNELS && channel->memory; channel++)
        if (!strncmp(channel->enclave, wanted->enclave, BH_NAME_BYTES))
            return channel->pages == wanted->pages ? channel : ERR_PTR(-EINVAL);
    if (channel == channels + BH_MAX_CHANNELS)
        return ERR_PTR(-ENOSPC);
    if (!info)
        info = kzalloc(sizeof(*info), GFP_KERNEL);
    if (info)
        channel->memory = alloc_pages_exact(wanted->pages * PAGE_SIZE, GFP_KERNEL | __GFP_ZERO);
    if (!channel->memory)
        return ERR_PTR(-ENOMEM);
    channel->pages = wanted->pages;
    channel->number = BH_MAX_PORTALS;
    memcpy(channel->enclave, wanted->enclave, BH_NAME_BYTES);
    return channel;
}
