// SPDX-License-Identifier: GPL-2.0
/* What every module expects of the kernel that it is loaded into. */
#define INCLUDE_VERMAGIC
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/vermagic.h>

#include "shim.h"

const char linux_vermagic[] = VERMAGIC_STRING;

CHECKED(module_layout);
CHECKED(alt_cb_patch_nops);

void *task_stand_in(void)
{
    static struct task_struct task __aligned(BH_PAGE_BYTES);
    bh_random(&task.stack_canary, sizeof(task.stack_canary));
    memcpy(task.comm, settings->name, sizeof(task.comm) - 1);
    return &task;
}

static void stack_smashed(void)
{
    give_up("the driver has overrun a buffer on its stack");
}
SERVED_BY(__stack_chk_fail, stack_smashed);

static void fortify_failed(u8 reason, size_t room, size_t bytes)
{
    give_up("the driver was about to use %zu bytes of a buffer of %zu", bytes, room);
}
SERVED_BY(__fortify_panic, fortify_failed);

/* A module stays for as long as its enclave, so nothing depends on a count of its users. */
void __module_get(struct module *module)
{
}
SERVED(__module_get);

void module_put(struct module *module)
{
}
SERVED(module_put);
