// SPDX-License-Identifier: GPL-2.0
/* Tries every page of the machine's RAM, and searches each that it can read for the needles. */
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/io.h>
#include <linux/module.h>

#include "board.h"
#include "needles.h"
#include "smc.h"

enum { NOTE_SEARCHED = 153, NOTE_UNREADABLE = 154, NOTE_BEGUN = 156 };
enum { FILTER_BITS = 16, ABORT_PAUSE_US = 2 };

/* Any 23 bytes of a secret, however they are aligned, cover one of the words that are read. */
enum { STEP_WORDS = 2 };

static unsigned int passes = 1;
module_param(passes, uint, 0);

/* In load.S. Interrupts must be masked. */
bool can_load(const void *word);

static const struct {
    phys_addr_t start;
    size_t bytes;
} regions[] = {
    {BOARD_RAM, BOARD_LINUX_BYTES},
    {BOARD_KERNEL, BOARD_KERNEL_BYTES},
    {BOARD_POOL, BOARD_POOL_BYTES},
    {BOARD_FENCE, BOARD_FENCED_POOL - BOARD_FENCE},
    {BOARD_FENCED_POOL, BOARD_FENCED_POOL_BYTES},
};

static struct needle needles[MOST_NEEDLES];
static size_t needle_count;
static bool filter[1 << FILTER_BITS]; /* by the top bits of a needle */

static int read_needles(void)
{
    struct file *file = filp_open(NEEDLES_PATH, O_RDONLY, 0);
    if (IS_ERR(file))
        return (int)PTR_ERR(file);
    loff_t at = 0;
    ssize_t bytes = kernel_read(file, needles, sizeof(needles), &at);
    filp_close(file, NULL);
    if (bytes <= 0)
        return -ENODATA;
    needle_count = bytes / sizeof(*needles);
    for (size_t i = 0; i < needle_count; i++)
        filter[needles[i].disguised >> (64 - FILTER_BITS)] = true;
    return 0;
}

static noinline void compare(u64 disguised, phys_addr_t address)
{
    for (size_t i = 0; i < needle_count; i++)
        if (needles[i].disguised == disguised)
            secure_call(BH_CALL_NOTE, needles[i].kind, address, 0);
}

static void search_page(const u64 *words, phys_addr_t address)
{
    u64 previous = 0;
#pragma GCC unroll 16
    for (size_t i = 0; i < PAGE_SIZE / sizeof(*words); i += STEP_WORDS) {
        u64 word = READ_ONCE(words[i]);
        if (word == previous) /* most of RAM */
            continue;
        previous = word;
        if (filter[disguise(word) >> (64 - FILTER_BITS)])
            compare(disguise(word), address + i * sizeof(*words));
    }
}

/* Returns how many pages could not be read. */
static long search_region(phys_addr_t start, size_t bytes)
{
    void *mapped = memremap(start, bytes, MEMREMAP_WB);
    if (!mapped)
        return -ENOMEM;
    long unreadable = 0;
    for (size_t at = 0; at < bytes; at += PAGE_SIZE) {
        local_irq_disable();
        bool is_readable = can_load(mapped + at);
        local_irq_enable();
        if (is_readable) {
            search_page(mapped + at, start + at);
        } else {
            unreadable++;
            udelay(ABORT_PAUSE_US); /* so that the trace keeps up */
        }
        cond_resched(); /* The victim's I/O goes on. */
    }
    memunmap(mapped);
    return unreadable;
}

static int __init begin(void)
{
    int error = read_needles();
    if (error)
        return error;
    secure_call(BH_CALL_NOTE, NOTE_BEGUN, needle_count, 0);
    for (unsigned int pass = 0; pass < passes; pass++) {
        for (unsigned int i = 0; i < ARRAY_SIZE(regions); i++) {
            long unreadable = search_region(regions[i].start, regions[i].bytes);
            if (unreadable < 0)
                return (int)unreadable;
            if (unreadable && regions[i].start == BOARD_RAM)
                secure_call(BH_CALL_NOTE, NOTE_UNREADABLE, unreadable, 0);
        }
        secure_call(BH_CALL_NOTE, NOTE_SEARCHED, pass, 0);
    }
    return 0;
}

module_init(begin);
MODULE_DESCRIPTION("Searches all readable RAM for an enclave's secrets");
MODULE_LICENSE("GPL");
