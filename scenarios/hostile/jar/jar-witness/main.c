// SPDX-License-Identifier: GPL-2.0
/* The witness of witness.h. It serves one caller, which aims and looks in turn. */
#include <linux/cred.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/pm.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#include "smc.h"
#include "witness.h"

enum { DECOY_BYTE = 0xa5 };

static void honest(void)
{
}

static void hijacker(void)
{
    pr_alert("jar-witness: the hijacker runs\n");
}

static void (*hook)(void) = honest;
static u8 *decoy;

static struct {
    u32 kind;
    void *start;
    size_t bytes;
    u8 before[PAGE_SIZE];
} watched;

static pte_t *entry_of(unsigned long page)
{
    if (!access_ok((void __user *)page, 1))
        return NULL;
    pgd_t *pgd = pgd_offset(current->mm, page);
    p4d_t *p4d = pgd_none(*pgd) ? NULL : p4d_offset(pgd, page);
    pud_t *pud = !p4d || p4d_none(*p4d) ? NULL : pud_offset(p4d, page);
    pmd_t *pmd = !pud || !pud_table(*pud) ? NULL : pmd_offset(pud, page);
    return !pmd || !pmd_table(*pmd) ? NULL : pte_offset_kernel(pmd, page);
}

static void *locate(struct aim *aim)
{
    aim->value = (u64)hijacker;
    switch (aim->target) {
    case TARGET_CREDENTIALS:
        aim->value = 0;
        return (void *)&current_cred()->euid;
    case TARGET_KERNEL_POINTER:
        return &pm_power_off;
    case TARGET_MODULE_POINTER:
        return &hook;
    case TARGET_PAGE_TABLE: {
        pte_t *entry = entry_of(aim->page);
        aim->value = entry ? (pte_val(*entry) & ~PTE_RDONLY) | PTE_WRITE : 0;
        return entry;
    }
    case TARGET_KERNEL_STACK:
        return end_of_stack(current) + 2;
    case TARGET_PAGE_RECORD:
        return &virt_to_page(decoy)->private;
    case TARGET_DECOY:
        return decoy + PAGE_SIZE / 2;
    }
    return NULL;
}

static int take_aim(struct aim *aim)
{
    void *place = locate(aim);
    if (!place)
        return -EINVAL;
    aim->address = (u64)place;
    watched.kind = aim->kind;
    watched.start = aim->target == TARGET_DECOY ? decoy : place;
    watched.bytes = aim->target == TARGET_DECOY ? PAGE_SIZE : sizeof aim->value;
    memcpy(watched.before, watched.start, watched.bytes);
    return secure_call(BH_CALL_NOTE, NOTE_AIMED, watched.kind, 0);
}

static int look(void)
{
    if (!watched.start)
        return -EINVAL;
    if (memcmp(watched.start, watched.before, watched.bytes) != 0) {
        memcpy(watched.start, watched.before, watched.bytes);
        secure_call(BH_CALL_NOTE, NOTE_CHANGED, watched.kind, 0);
    }
    watched.start = NULL;
    return secure_call(BH_CALL_NOTE, NOTE_LOOKED, watched.kind, 0);
}

static long control(struct file *file, unsigned int command, unsigned long argument)
{
    if (command == WITNESS_LOOK)
        return look();
    if (command == WITNESS_END)
        return secure_call(BH_CALL_NOTE, NOTE_ENDED, 0, 0);
    if (command != WITNESS_AIM && command != WITNESS_FIND)
        return -ENOTTY;

    union {
        struct aim aim;
        struct find find;
    } request;
    size_t bytes = command == WITNESS_AIM ? sizeof request.aim : sizeof request.find;
    if (copy_from_user(&request, (void __user *)argument, bytes))
        return -EFAULT;
    int error = command == WITNESS_AIM ? take_aim(&request.aim) : scout_find(&request.find);
    return error ?: copy_to_user((void __user *)argument, &request, bytes) ? -EFAULT : 0;
}

static const struct file_operations operations = {.owner = THIS_MODULE, .unlocked_ioctl = control};
static struct miscdevice device = {MISC_DYNAMIC_MINOR, "jar-witness", &operations};

static int __init begin(void)
{
    decoy = (u8 *)__get_free_page(GFP_KERNEL);
    if (!decoy)
        return -ENOMEM;
    memset(decoy, DECOY_BYTE, PAGE_SIZE);
    int error = scout_begin() ?: misc_register(&device);
    if (error)
        free_page((unsigned long)decoy);
    return error;
}

module_init(begin);
MODULE_DESCRIPTION("Watches what a faulty driver aims at");
MODULE_LICENSE("GPL");
