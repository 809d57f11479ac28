/* Finds topics by name, and makes those that the rules give only a pattern for.
 *
 * For each topic of a pattern that a partition may have open, boot sets aside a port and a nameless
 * topic at that partition's cost. A name keeps its topic while any port is joined to it. So there
 * are never more names than ports, and a partition under its own limit is never refused, whatever
 * the others hold open. */
#pragma once
#include "kernel/core/task.h"

void directory_init(void);

/* Returns a handle, which carries all of the partition's rights to the topic. */
int directory_open(struct task *task, const struct name *name, uint64_t role, user_addr info);

/* For Linux: the topic in one place of those that it may read. No other name leaves the kernel. */
int directory_list(const struct task *task, uint64_t place, user_addr to);

/* Linux's port to a topic that the rules name, or NULL. */
struct port *directory_linux_port(uint32_t id);
