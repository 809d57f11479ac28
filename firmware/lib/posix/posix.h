/* What the core of the POSIX runtime offers to its other parts.
 *
 * A system call runs in the calling thread's upcall handler, on 32 KiB of stack, and holds the
 * runtime's one lock except while it is in posix_wait. A promise can settle, and its `then` run, in
 * another thread at any time. A fault in the handler ends the enclave, so nothing touches the
 * program's memory before one of the user_ functions has passed it, and not after a wait without
 * asking again. Results are Linux's: a negative errno on failure. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bulkhead_io.h"

/* Like EINTR, but the call is made again if the signal's handler has SA_RESTART. */
enum { ERESTARTSYS = 512 };

/* The program's memory. The runtime's own and the portal are never part of it. */

/* Whether the program may read, or write, all of this. It maps nothing. */
bool user_allows(uint64_t address, size_t bytes, bool writes);

/* Maps what is missing, so that the range can be used directly: 0, -EFAULT or -ENOMEM. Ask only for
 * the bytes that will be touched, as each page comes out of the quota. */
int user_touch(uint64_t address, size_t bytes, bool writes);

int user_read(void *to, uint64_t from, size_t bytes);
int user_write(uint64_t to, const void *from, size_t bytes);

/* Copies a string with its NUL, and returns its length. -ENAMETOOLONG if it does not fit. */
long user_string(char *to, uint64_t from, size_t capacity);

/* Zeroed private pages for the runtime itself. NULL at the quota. */
void *posix_pages(size_t bytes);
void posix_pages_free(void *pages, size_t bytes);

/* Waiting */

enum posix_wait_flag {
    WAIT_SIGNALS = 1, /* a signal that has a handler ends it with -ERESTARTSYS */
    WAIT_UNTIMED = 2, /* the call's timeout does not apply */
};

/* Takes Linux's completions until `ready` holds, and returns 0. Gives -ETIME at the deadline, which
 * may be BH_NEVER, and -ETIMEDOUT once the system call has used up its timeout. `ready` must have
 * no effects: other threads call it too, to learn whom to wake. A signal that kills the program
 * does so in here, whatever the flags, by way of files_finish. */
int posix_wait(bool (*ready)(void *argument), void *argument, uint64_t deadline_ns, unsigned flags);

/* Between the steps of one call: false once it is past that deadline or its timeout, or if it may
 * block and a handler is due. Linux could otherwise draw it out with a byte at a time. */
bool posix_may_go_on(uint64_t deadline_ns, bool may_block);

/* Where a poll or a socket's timeout puts its deadline, which then also bounds the wait for shared
 * pages. Each call begins with 0, for none. */
uint64_t *posix_own_deadline(void);

/* Signals */

/* On the calling thread, for when its call returns. */
void posix_raise(int signal);

/* For ppoll and its kin: the program's mask, if `address` is not 0, holds until this call returns,
 * or until the handler that interrupted it has. */
int posix_mask_for_call(uint64_t address, uint64_t bytes);

/* Settings and reports */

struct posix_settings {
    uint32_t read_ahead_bytes, write_behind_bytes; /* 0: off */
};

extern struct posix_settings posix_settings;

/* What the proxy said of itself, before files_start. It has no descriptors if it never came. */
extern struct bh_proxy_process posix_process;

/* Logs "unsupported: WHAT", once a run for each string, which must be a constant. */
void posix_unsupported(const char *what);

/* Between vfork or posix_spawn and execve, a thread acts for the child. This is the thread's own
 * word for the descriptors and the folder that it uses meanwhile, and is NULL otherwise. */
void **posix_child_slot(void);
