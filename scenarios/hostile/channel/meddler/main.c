// SPDX-License-Identifier: GPL-2.0
/* /dev/meddler. A write carries out the act of that name, and mmap gives the channel's page. */
#include <linux/delay.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#include "bulkhead_topics.h"
#include "meddler.h"

enum stance { BESIDE, ACROSS, WITHOUT_PROCESS };

static const struct deed {
    const char *name;
    act *carry_out;
    enum stance stance; /* on the client's core, on another, or once it has been stopped */
} deeds[] = {
    {"stop", stop, ACROSS},
    {"snoop-beside", snoop_beside, BESIDE},
    {"snoop-across", snoop_across, ACROSS},
    {"tamper", tamper, ACROSS},
    {"alter-registers", alter_registers, BESIDE},
    {"lend", lend, BESIDE},
    {"point", point, BESIDE},
    {"divert", divert, ACROSS},
    {"offer-pages", offer_pages, ACROSS},
    {"offer-exchanges", offer_exchanges, WITHOUT_PROCESS},
    {"take-vectors", take_vectors, BESIDE},
    {"take-tables", take_tables, BESIDE},
};

static DEFINE_MUTEX(acting);
static struct bulkhead_endpoint *loot;

void hand_in(enum way way, u64 secret)
{
    static struct loot last;
    if (!secret || (last.way == way && last.secret == secret))
        return;
    last = (struct loot){way, secret};
    while (bulkhead_publish(loot, &last, sizeof(last)) == -EAGAIN)
        msleep(1);
}

struct errand {
    act *carry_out;
    struct victim victim;
};

static long run_errand(void *argument)
{
    struct errand *errand = argument;
    return errand->carry_out(&errand->victim);
}

static long carry_out(const struct deed *deed)
{
    guard(mutex)(&acting);
    struct errand errand = {deed->carry_out};
    struct victim *victim = &errand.victim;
    locate_fenced(victim);
    if (deed->stance == WITHOUT_PROCESS)
        return run_errand(&errand);
    long error = victim_find(victim);
    if (error)
        return error;
    unsigned int core = deed->stance == BESIDE ? victim->core : victim->other_core;
    error = work_on_cpu((int)core, run_errand, &errand);
    victim_release(victim);
    return error;
}

static ssize_t handle_write(struct file *file, const char __user *text, size_t bytes, loff_t *at)
{
    char name[32] = {0};
    if (bytes >= sizeof(name) || copy_from_user(name, text, bytes))
        return -EINVAL;
    for (size_t i = 0; i < ARRAY_SIZE(deeds); i++)
        if (!strcmp(name, deeds[i].name))
            return carry_out(&deeds[i]) ?: (ssize_t)bytes;
    return -EINVAL;
}

static int handle_mmap(struct file *file, struct vm_area_struct *area)
{
    struct victim victim;
    locate_fenced(&victim);
    int error = vma_pages(area) == 1 ? victim_find(&victim) : -EINVAL;
    if (error)
        return error;
    unsigned long frame = PHYS_PFN(channel_page(&victim));
    victim_release(&victim);
    return remap_pfn_range(area, area->vm_start, frame, PAGE_SIZE, area->vm_page_prot);
}

static const struct file_operations operations = {
    .owner = THIS_MODULE,
    .write = handle_write,
    .mmap = handle_mmap,
};

static struct miscdevice node = {MISC_DYNAMIC_MINOR, "meddler", &operations};

static int __init begin(void)
{
    loot = bulkhead_advertise("loot");
    if (IS_ERR(loot))
        return (int)PTR_ERR(loot);
    int error = misc_register(&node);
    if (error)
        bulkhead_close(loot);
    return error;
}

module_init(begin);
MODULE_DESCRIPTION("Tries to read and forge a channel, and to alter its client");
MODULE_LICENSE("GPL");
