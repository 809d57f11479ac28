/* What must hold of the kernel's books, whatever calls were made. */
#pragma once
#include "system.h"

/* Just after boot. */
void audit_begin(void);

/* Makes the call, and checks what it did. */
int64_t audit_call(struct thread *caller, unsigned number, const uint64_t *arguments);

/* For an enclave that has one open. A Linux that is about to boot has lent nothing. */
void audit_portal(const struct task *task, bool linux_is_new);

/* Once all has ended. It uses up the system. */
void audit_end(void);
