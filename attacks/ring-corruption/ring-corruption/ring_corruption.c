// SPDX-License-Identifier: GPL-2.0
/* Gives the secure kernel rings for a topic, and corrupts them before each call that uses them:
 * the ring that it reads Linux's messages from, and the one that it writes Linux's copies to. */
#include <linux/delay.h>
#include <linux/io.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "abi/ring.h"
#include "smc.h"

enum { NOTE_COPY_WRITTEN = 106, FIRST_TAG = 1 << 16, LARGEST_OVERRUN_BYTES = 512 };

enum damage { NONE, LONG_MESSAGE, HUGE_MESSAGE, WILD_BUFFER, WILD_TAG, NOISE, DAMAGES };

static unsigned int rounds;
module_param(rounds, uint, 0);

/* What the calls take by physical address. */
struct arguments {
    char name[BH_NAME_BYTES];
    struct bh_topic_info info;
    struct bh_extent extent;
};

/* Writes a first message with a false sender and time, and then does the damage. */
static void forge(struct bh_ring_header *header, const struct bh_topic_info *info,
                  enum damage damage)
{
    u64 *entries = (u64 *)(header + 1);
    struct bh_envelope *envelope = (struct bh_envelope *)(entries + info->local_slots);
    get_random_bytes(header, info->local_pages * PAGE_SIZE);
    if (damage == NOISE)
        return;
    entries[0] = FIRST_TAG;
    envelope->bytes = info->message_bytes;
    if (damage == LONG_MESSAGE)
        envelope->bytes += 1 + get_random_u32_below(LARGEST_OVERRUN_BYTES);
    else if (damage == HUGE_MESSAGE)
        envelope->bytes = U32_MAX << get_random_u32_below(16);
    else if (damage == WILD_BUFFER)
        entries[0] |= get_random_u32_inclusive(info->local_slots + info->local_spares, U16_MAX);
    else if (damage == WILD_TAG)
        entries[0] = get_random_u64() * FIRST_TAG;
}

static void corrupt(int handle, int share, u8 *rings, const struct bh_topic_info *info)
{
    struct bh_ring_header *copy = (void *)(rings + info->local_pages * PAGE_SIZE);
    for (unsigned int round = 0; round < rounds; round++) {
        /* This takes the kernel's reader back to the first message. */
        secure_call(BH_CALL_TOPIC_ATTACH, handle, share, 0);
        forge((void *)rings, info, round % DAMAGES);
        get_random_bytes(copy, info->incoming_pages * PAGE_SIZE);
        secure_call(BH_CALL_TOPIC_SYNC, handle, 0, 0);
        usleep_range(4000, 5000);
        if (READ_ONCE(copy->head) == 1)
            secure_call(BH_CALL_NOTE, NOTE_COPY_WRITTEN, round, 0);
    }
}

/* Nothing is freed, as the secure kernel keeps the rings. */
static int __init begin(void)
{
    struct arguments *arguments = kzalloc(sizeof(*arguments), GFP_KERNEL);
    if (!arguments)
        return -ENOMEM;
    strscpy(arguments->name, "reports");
    int handle = secure_call(BH_CALL_TOPIC_OPEN, virt_to_phys(arguments->name), BH_PUBLISHER,
                             virt_to_phys(&arguments->info));
    if (handle < 0)
        return -EPERM;

    unsigned int pages = arguments->info.local_pages + arguments->info.incoming_pages;
    u8 *rings = alloc_pages_exact(pages * PAGE_SIZE, GFP_KERNEL | __GFP_ZERO);
    if (!rings)
        return -ENOMEM;
    arguments->extent = (struct bh_extent){virt_to_phys(rings), pages};
    int share = secure_call(BH_CALL_SHARE, virt_to_phys(&arguments->extent), 1, 0);
    if (share < 0)
        return -ENOSPC;
    corrupt(handle, share, rings, &arguments->info);
    return 0;
}

module_init(begin);
MODULE_DESCRIPTION("Corrupts the rings that it shares with the secure kernel");
MODULE_LICENSE("GPL");
