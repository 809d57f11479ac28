// SPDX-License-Identifier: GPL-2.0
/* Lends the calling thread's core to a client, for as long as Linux has nothing else for it. */
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>

#include "client.h"

static DEFINE_MUTEX(making);
static struct channel channels[BH_MAX_CHANNELS];

struct channel *guarded_find(unsigned long number)
{
    if (number >= BH_MAX_CHANNELS)
        return ERR_PTR(-EINVAL);
    guard(mutex)(&making);
    struct channel *channel = &channels[number];
    if (channel->memory)
        return channel;
    u8 *exchange = alloc_pages_exact(BH_EXCHANGE_PAGES * PAGE_SIZE, GFP_KERNEL | __GFP_ZERO);
    if (!exchange)
        return ERR_PTR(-ENOMEM);
    *channel = (struct channel){
        .is_guarded = true, .memory = exchange, .pages = BH_EXCHANGE_PAGES, .number = number};
    return channel;
}

long guarded_run(const struct channel *channel)
{
    u64 exchange = virt_to_phys(channel->memory);
    int stop;
    /* Linux takes its interrupt as soon as the call returns. */
    while ((stop = secure_call(BH_CALL_CLIENT_RUN, channel->number, exchange, 0)) ==
           BH_CLIENT_INTERRUPTED) {
        cond_resched();
        if (signal_pending(current))
            return -ERESTARTNOINTR;
    }
    switch (stop) {
    case BH_E_FAULT:
        return -EFAULT;
    case BH_E_GONE:
        return -ENOLINK;
    case BH_E_BUSY:
        return -EBUSY;
    default:
        return stop < 0 ? -EINVAL : stop;
    }
}
