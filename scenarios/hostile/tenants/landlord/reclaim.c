// SPDX-License-Identifier: GPL-2.0
/* Sweeps the next donation just before it is made, then again and again, and between the steps of
 * its unloading. */
#include <linux/delay.h>
#include <linux/kprobes.h>
#include <linux/kthread.h>

#include "landlord.h"

enum { MOST_PAGES = 128, PAUSE_US = 5000, STEP_PAUSE_US = 500 };

static struct task_struct *sweeper;
static phys_addr_t address;
static unsigned int pages;

static int before_donating(struct kprobe *probe, struct pt_regs *registers)
{
    const struct bh_tenant_request *request = (void *)regs_get_kernel_argument(registers, 0);
    if (pages)
        return 0;
    address = request->address;
    smp_store_release(&pages, min_t(u64, request->pages, MOST_PAGES));
    if (sweep(address, pages) == pages)
        note(NOTE_WARMED, pages);
    return 0;
}

static struct kprobe probe = {.symbol_name = "bulkhead_load_tenant",
                              .pre_handler = before_donating};

static int keep_sweeping(void *unused)
{
    while (!kthread_should_stop()) {
        unsigned int count = smp_load_acquire(&pages);
        sweep(address, count);
        usleep_range(PAUSE_US, PAUSE_US + 1);
    }
    return 0;
}

int reclaim_begin(void)
{
    int error = register_kprobe(&probe);
    if (error)
        return error;
    sweeper = kthread_run(keep_sweeping, NULL, "landlord");
    if (IS_ERR(sweeper))
        unregister_kprobe(&probe);
    return PTR_ERR_OR_ZERO(sweeper);
}

/* It keeps the core, or the driver would see the tenant end and take the steps itself. */
static void unload_in_steps(void)
{
    int status;
    preempt_disable();
    while ((status = secure_call(BH_CALL_TENANT_UNLOAD, victim_number, 0, 0)) > 0 ||
           status == BH_E_BUSY) {
        unsigned int read = sweep(address, pages);
        if (read && read < pages)
            note(NOTE_HALF_BACK, read);
        udelay(STEP_PAUSE_US); /* so that the trace keeps up */
    }
    preempt_enable();
}

void reclaim_end(void)
{
    if (!sweeper)
        return;
    unregister_kprobe(&probe);
    kthread_stop(sweeper);
    unload_in_steps();
}
