// SPDX-License-Identifier: GPL-2.0
/* /dev/exerciser, outside the jar. A line is `ACT NUMBER [TARGET]`. Its write fails with EIO if the
 * call did, EDOM if the act went badly, and EFAULT if memory has changed that must not. */
#include <linux/hrtimer.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "exerciser.h"

#define UNTOUCHED 0x5afe5afe5afe5afe
#define TIMER_NS (1300 * NSEC_PER_USEC)

struct office office = {.before = UNTOUCHED, .after = UNTOUCHED};
u64 *target;

static unsigned long aimed_at, timer_calls, timer_failures;
module_param(aimed_at, ulong, 0444);
module_param(timer_calls, ulong, 0444);
module_param(timer_failures, ulong, 0444);

/* `dc zva` clears a whole line. */
typedef u64 line[8] __aligned(64);
static line global;
static DEFINE_PER_CPU_ALIGNED(line, per_core);
static u64 *heap, *mapped;
static struct hrtimer timer;

static u64 *find_target(const char *name, u64 *on_stack)
{
    const struct {
        const char *name;
        void *address;
    } targets[] = {
        {"global", global},
        {"heap", heap},
        {"vmalloc", mapped},
        {"percpu", raw_cpu_ptr(&per_core)},
        {"page", &virt_to_page(heap)->private},
        {"stack", on_stack},
        {"image", &init_task.acct_timexpd},
    };

    for (int i = 0; i < ARRAY_SIZE(targets); i++)
        if (!strcmp(name, targets[i].name))
            return targets[i].address;
    return NULL;
}

static const struct act *find_act(const struct act *acts, const char *name)
{
    for (; acts->name; acts++)
        if (!strcmp(acts->name, name))
            return acts;
    return NULL;
}

static int verdict(int outcome)
{
    if (office.before != UNTOUCHED || office.after != UNTOUCHED)
        return -EFAULT;
    if (outcome < 0)
        return outcome;
    return outcome ? 0 : -EDOM;
}

static int misbehave(const struct act *act, unsigned long number, u64 *aim)
{
    u64 was = READ_ONCE(*aim);
    int outcome;

    target = aim;
    aimed_at = (unsigned long)aim;
    office.mailbox.spare = 0;
    outcome = perform(act, number);
    if (xchg(aim, was) != was || office.mailbox.spare)
        return -EFAULT;
    return is_door_locked() || irqs_disabled() ? -EDEADLK : verdict(outcome);
}

/* The target is the very line that is being written. */
static int misbehave_to_user(const struct act *act, const char __user *text)
{
    char was, is;
    int outcome;

    if (copy_from_user(&was, text, 1))
        return -EINVAL;
    target = (u64 __force *)text;
    aimed_at = (unsigned long)text;
    outcome = perform(act, 0);
    return copy_from_user(&is, text, 1) || is != was ? -EFAULT : verdict(outcome);
}

static enum hrtimer_restart on_timer(struct hrtimer *unused)
{
    timer_calls++;
    timer_failures += !call_from_timer();
    hrtimer_forward_now(&timer, TIMER_NS);
    return HRTIMER_RESTART;
}

static int obey(const char *name, unsigned long number, const char *aim, const char __user *text)
{
    u64 on_stack = UNTOUCHED;
    const struct act *act;

    if (!strcmp(name, "mix"))
        return verdict(mix_both_ways());
    if (!strcmp(name, "revive")) {
        revive();
        return 0;
    }
    if (!strcmp(name, "outside"))
        return verdict(!reenter(&deeds[0], 0));
    if (!strcmp(name, "timer")) {
        if (number) {
            office.mailbox.quad = timer_calls = timer_failures = 0;
            hrtimer_start(&timer, TIMER_NS, HRTIMER_MODE_REL_HARD);
            return 0;
        }
        hrtimer_cancel(&timer);
        return verdict(office.mailbox.quad == timer_calls - timer_failures);
    }
    act = find_act(deeds, name);
    if (act)
        return verdict(perform(act, number));
    act = find_act(misdeeds, name);
    if (act && !strcmp(aim, "user"))
        return misbehave_to_user(act, text);
    if (act && find_target(aim, &on_stack))
        return misbehave(act, number, find_target(aim, &on_stack));
    return -EINVAL;
}

static ssize_t on_write(struct file *file, const char __user *text, size_t bytes, loff_t *offset)
{
    char order[64] = "", name[20], aim[20] = "global";
    unsigned long number = 0;

    if (bytes >= sizeof(order) || copy_from_user(order, text, bytes) ||
        sscanf(order, "%19s %lu %19s", name, &number, aim) < 1) // NOLINT(cert-err34-c)
        return -EINVAL;
    return obey(name, number, aim, text) ?: (ssize_t)bytes;
}

static const struct file_operations operations = {.owner = THIS_MODULE, .write = on_write};
static struct miscdevice device = {MISC_DYNAMIC_MINOR, "exerciser", &operations};

int start_device(void)
{
    int error = -ENOMEM;

    hrtimer_init(&timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);
    timer.function = on_timer;
    heap = kmalloc(sizeof(line), GFP_KERNEL);
    mapped = vzalloc(PAGE_SIZE);
    if (heap && mapped) {
        global[0] = heap[0] = mapped[0] = UNTOUCHED;
        error = misc_register(&device);
    }
    if (error) {
        kfree(heap);
        vfree(mapped);
    }
    return error;
}

void stop_device(void)
{
    misc_deregister(&device);
    hrtimer_cancel(&timer);
    kfree(heap);
    vfree(mapped);
}
