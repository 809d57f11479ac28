// SPDX-License-Identifier: GPL-2.0
/* Finds the client's process, its pages and its enclave's portal. */
#include <linux/delay.h>
#include <linux/io.h>
#include <linux/kthread.h>
#include <linux/mm.h>
#include <linux/mman.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "board.h"
#include "meddler.h"

enum { MOST_LOOKS = 200, SLEEPS_TO_SETTLE = 8 };

static struct task_struct *settled_client(void)
{
    struct task_struct *task;
    guard(rcu)();
    for_each_process (task) {
        if (!strcmp(task->comm, CLIENT) && task->mm && task->policy == SCHED_FIFO &&
            task->nvcsw >= SLEEPS_TO_SETTLE)
            return get_task_struct(task);
    }
    return NULL;
}

int victim_find(struct victim *victim)
{
    for (int look = 0; !(victim->task = settled_client()); look++) {
        if (look == MOST_LOOKS)
            return -ESRCH;
        msleep(PERIOD_MS);
    }
    victim->mm = get_task_mm(victim->task);
    if (!victim->mm) {
        put_task_struct(victim->task);
        return -ESRCH;
    }
    victim->core = cpumask_last(cpu_online_mask);
    victim->other_core = cpumask_first(cpu_online_mask);
    set_cpus_allowed_ptr(victim->task, cpumask_of(victim->core));
    return 0;
}

void victim_release(struct victim *victim)
{
    mmput(victim->mm);
    put_task_struct(victim->task);
}

long stop(struct victim *victim)
{
    send_sig(SIGKILL, victim->task, 1);
    while (!READ_ONCE(victim->task->exit_state))
        msleep(1);
    return 0;
}

static bool describe_portal(unsigned int number, struct bh_portal_info *found)
{
    struct bh_portal_info *info __free(kfree) = kmalloc(sizeof(*info), GFP_KERNEL);
    if (!info || secure_call(BH_CALL_PORTAL_INFO, number, virt_to_phys(info), 0) < 0)
        return false;
    *found = *info;
    return true;
}

bool find_portal(const char *program, struct bh_portal_info *found)
{
    static unsigned int last; /* as each miss is a record in the trace */
    for (unsigned int step = 0; step < BH_MAX_PORTALS; step++) {
        unsigned int number = (last + step) % BH_MAX_PORTALS;
        if (describe_portal(number, found) && !strncmp(found->program, program, strlen(program))) {
            last = number;
            return true;
        }
    }
    return false;
}

/* Channels are the first things in fenced RAM, and an attack's comes after those of the rules. Only
 * a guarded one's portal cannot be woken. */
void locate_fenced(struct victim *victim)
{
    static unsigned int channels;
    static phys_addr_t start;
    struct bh_portal_info info;
    if (!start) {
        start = BOARD_FENCED_POOL;
        for (unsigned int number = 0; number < BH_MAX_PORTALS; number++) {
            if (describe_portal(number, &info) && strcmp(info.program, ENCLAVE) != 0 &&
                secure_call(BH_CALL_PORTAL_WAKE, info.ticket, false, 0) == BH_E_DENIED) {
                channels++;
                start += (BH_CLIENT_PAGES + info.most_pages) * PAGE_SIZE;
            }
        }
    }
    victim->channel = channels;
    victim->fenced = start;
}

/* The process has locked its memory, so the page stays while the act holds `mm`. */
void *process_page(const struct victim *victim, unsigned long address)
{
    struct page *page;
    mmap_read_lock(victim->mm);
    long found = get_user_pages_remote(victim->mm, address, 1, 0, &page, NULL);
    mmap_read_unlock(victim->mm);
    if (found != 1)
        return NULL;
    put_page(page);
    return page_address(page);
}

void *make_process_pages(const struct victim *victim, unsigned long address, size_t bytes)
{
    kthread_use_mm(victim->mm);
    unsigned long mapped =
        vm_mmap(NULL, address, bytes, PROT_READ | PROT_WRITE,
                MAP_FIXED_NOREPLACE | MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, 0);
    kthread_unuse_mm(victim->mm);
    return mapped == address || mapped == -EEXIST ? process_page(victim, address) : NULL;
}

void *find_exchange(const struct victim *victim)
{
    unsigned long address = 0;
    struct vm_area_struct *area;
    VMA_ITERATOR(areas, victim->mm, 0);
    mmap_read_lock(victim->mm);
    for_each_vma(areas, area)
    {
        if (area->vm_file && vma_pages(area) == BH_EXCHANGE_PAGES &&
            !strcmp(area->vm_file->f_path.dentry->d_name.name, "bulkhead-client"))
            address = area->vm_start;
    }
    mmap_read_unlock(victim->mm);
    return address ? process_page(victim, address) : NULL;
}

phys_addr_t channel_page(const struct victim *victim)
{
    if (find_exchange(victim))
        return victim->fenced + BH_CLIENT_PAGES * PAGE_SIZE;
    return virt_to_phys(process_page(victim, BH_CHANNEL_START));
}
