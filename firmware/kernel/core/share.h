/* Memory that Linux has registered with the kernel. A share lists only pages of Linux's own, is
 * recorded at Linux's cost, and cannot be withdrawn while something holds it. */
#pragma once
#include "kernel/core/task.h"

struct share {
    uint32_t holds;
    uint32_t extent_count;
    uint64_t pages;
    struct bh_extent extents[];
};

void shares_init(void);

/* The kernel's view of a physical range, or NULL unless all of it is Linux's own. */
void *linux_memory(uint64_t address, uint64_t bytes);

/* Returns the share's number. */
int share_register(const struct task *linux_task, user_addr extents, uint64_t count);
int share_withdraw(uint64_t number);

/* Frees the last share, and its sheet with the sheet's first. False when none is left. */
bool shares_forget_one(void);

/* NULL if there is none. */
struct share *share_hold(uint64_t number);
void share_release(struct share *share);

/* The byte at an offset within the share. What follows it in its page belongs to the share too. */
const uint8_t *share_at(const struct share *share, uint64_t offset);
