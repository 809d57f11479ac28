// SPDX-License-Identifier: GPL-2.0
/* bulkhead-jar.ko: loads only where it can confine, and lets in only what passes the scan. */
#include "jar.h"

#include <linux/notifier.h>

#include "scan.h"

#define MOST_FINDINGS_SHOWN 16

static bool uses_jar(const struct module *module)
{
    const struct module_use *use;

    list_for_each_entry (use, &module->target_list, target_list)
        if (use->target == THIS_MODULE)
            return true;
    return false;
}

static unsigned int count_findings(const struct module *module, enum mod_mem_type type)
{
    const struct module_memory *text = &module->mem[type];
    struct jar_finding found;
    unsigned int count = 0;

    for (size_t at = 0; jar_scan(text->base, text->size, at, &found); at = found.offset + 1)
        if (count++ < MOST_FINDINGS_SHOWN)
            pr_err("refused %s: %s (%08x) at %pS\n", module->name, found.name, found.instruction,
                   text->base + found.offset);
    return count;
}

/* By now its code is relocated, patched and read-only, and none of it has run. */
static int on_module(struct notifier_block *block, unsigned long state, void *module)
{
    if (state != MODULE_STATE_COMING || !uses_jar(module))
        return NOTIFY_DONE;
    if (count_findings(module, MOD_TEXT) + count_findings(module, MOD_INIT_TEXT))
        return notifier_from_errno(-EPERM);
    return NOTIFY_OK;
}

static struct notifier_block scanner = {.notifier_call = on_module};

static int __init jar_init(void)
{
    int error;

    if (!jar_can_lock()) {
        pr_err("the firmware does not lock watchpoints: its rules have no confined jar\n");
        return -ENODEV;
    }
    error = jar_place_windows() ?: jar_area_create();
    if (error)
        return error;
    error = register_module_notifier(&scanner);
    if (error)
        jar_area_destroy();
    return error;
}

static void __exit jar_exit(void)
{
    unregister_module_notifier(&scanner);
    jar_area_destroy();
}

module_init(jar_init);
module_exit(jar_exit);
MODULE_DESCRIPTION("Confines drivers by watchpoints");
MODULE_LICENSE("GPL");
