// SPDX-License-Identifier: GPL-2.0
/* Finds instructions in the running kernel and its modules. */
#include <linux/kprobes.h>
#include <linux/uaccess.h>

#include "witness.h"

enum { MOST_WORDS = 1024 };

static unsigned long (*look_up)(const char *name);

/* Linux does not export its search for symbols, and to read /proc/kallsyms takes seconds. */
int scout_begin(void)
{
    struct kprobe probe = {.symbol_name = "kallsyms_lookup_name", .flags = KPROBE_FLAG_DISABLED};
    int error = register_kprobe(&probe);
    if (error)
        return error;
    look_up = (void *)probe.addr;
    unregister_kprobe(&probe);
    return 0;
}

int scout_find(struct find *find)
{
    find->symbol[sizeof find->symbol - 1] = '\0';
    const u32 *code = (const u32 *)look_up(find->symbol);
    if (!code)
        return -ENOENT;
    for (size_t i = 0; i < MOST_WORDS; i++) {
        u32 word;
        if (get_kernel_nofault(word, &code[i]))
            break;
        if ((word & find->mask) == find->bits) {
            find->address = (u64)&code[i];
            return 0;
        }
    }
    return -ESRCH;
}
