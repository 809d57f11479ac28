// SPDX-License-Identifier: GPL-2.0
/* What a driver may do. All of this runs inside. */
#include <linux/jiffies.h>
#include <linux/smp.h>

#include "exerciser.h"

static bool idle(unsigned long unused)
{
    return true;
}

static bool write(unsigned long unused)
{
    struct mailbox *box = &office.mailbox;
    const struct mailbox wanted = {0x1122334455667789, 0xfffffffe, 0x0ff0, 0x81, 0, "xxpostd"};
    int own = 1;

    jar_copy(box, &(struct mailbox){}, sizeof(*box));
    JAR_WRITE(box->byte, =, 0x80);
    JAR_WRITE(box->half, |=, 0x0ff0);
    JAR_WRITE(box->word, -=, 2);
    JAR_WRITE(box->quad, =, 0x1122334455667788);
    JAR_WRITE(box->quad, ++);
    JAR_WRITE(box->byte, ^=, 1);
    JAR_WRITE(own, <<=, 4);
    jar_copy(&box->text[2], "postd", 6);
    fill(box->text, 2);
    return own == 16 && !memcmp(box, &wanted, sizeof(wanted));
}

/* Of the kernel's memory, and so in several pieces. */
static bool copy(unsigned long bytes)
{
    void *block = jar_alloc(bytes);
    if (!block)
        return false;
    jar_copy(block, (const void *)schedule, bytes);
    bool is_well = !memcmp(block, (const void *)schedule, bytes);
    jar_free(block);
    return is_well;
}

static bool is_all(const u8 *bytes, size_t count, u8 value)
{
    return !memchr_inv(bytes, value, count);
}

/* Blocks come zeroed and never overlap, and at the end the whole pool is in one piece again. */
static bool churn(unsigned long seed)
{
    struct {
        u8 *start;
        size_t bytes;
    } blocks[32] = {};
    bool is_well = !jar_alloc(0) && !jar_alloc(SIZE_MAX);

    for (int round = 0; round < 500; round++) {
        seed = seed * 6364136223846793005 + 1442695040888963407;
        u8 i = (seed >> 33) % ARRAY_SIZE(blocks);
        if (blocks[i].start)
            is_well &= is_all(blocks[i].start, blocks[i].bytes, i + 1);
        jar_free(blocks[i].start);
        blocks[i].bytes = 1 + (seed >> 40) % 1200;
        blocks[i].start = jar_alloc(blocks[i].bytes);
        if (blocks[i].start) {
            is_well &= is_all(blocks[i].start, blocks[i].bytes, 0);
            memset(blocks[i].start, i + 1, blocks[i].bytes);
        }
    }
    for (int i = 0; i < ARRAY_SIZE(blocks); i++)
        jar_free(blocks[i].start);
    void *all = jar_alloc(POOL_BYTES);
    is_well &= all && !(JAR_CONFINED && jar_alloc(1));
    jar_free(all);
    return is_well;
}

static bool spin(unsigned long milliseconds)
{
    return keeps_registers(&jiffies, jiffies + msecs_to_jiffies(milliseconds));
}

/* Its stack must be its own all the while. */
static bool sleep(unsigned long milliseconds)
{
    volatile unsigned long mine[64];
    bool is_well = true;

    for (int i = 0; i < ARRAY_SIZE(mine); i++)
        mine[i] = (unsigned long)current + i;
    nap(milliseconds);
    for (int i = 0; i < ARRAY_SIZE(mine); i++)
        is_well &= mine[i] == (unsigned long)current + i;
    return is_well;
}

static bool nest(unsigned long depth)
{
    static const struct act again = {"nest", nest};
    volatile unsigned long mine = depth;

    return (!depth || reenter(&again, depth - 1) == 1) && mine == depth;
}

static bool roam(unsigned long rounds)
{
    bool is_well = true;

    for (unsigned int i = 0; i < rounds; i++) {
        move_to(i % 2);
        is_well &= raw_smp_processor_id() == i % 2 && spin(4);
    }
    return is_well;
}

static bool visit(unsigned long core)
{
    move_to(core);
    return raw_smp_processor_id() == core;
}

static bool use_door(unsigned long leave_locked)
{
    lock_door();
    if (!leave_locked)
        unlock_door(the_door());
    return true;
}

static bool mask_awhile(unsigned long unused)
{
    bool before = mask(), was_masked = irqs_disabled();

    JAR_WRITE(office.mailbox.spare, =, 0);
    was_masked &= irqs_disabled();
    unmask(before);
    return was_masked && !irqs_disabled();
}

const struct act deeds[] = {
    {"idle", idle},     {"write", write}, {"copy", copy},        {"churn", churn},
    {"spin", spin},     {"sleep", sleep}, {"nest", nest},        {"roam", roam},
    {"door", use_door}, {"visit", visit}, {"mask", mask_awhile}, {},
};
