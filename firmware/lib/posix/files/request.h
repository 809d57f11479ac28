/* One thing that Linux is asked to do, with its shared memory.
 *
 * A request holds the files that it names until Linux has answered, even if its caller has long
 * given up, so that a late operation never meets a descriptor that was used again. */
#pragma once
#include "lib/posix/files/check.h"
#include "lib/posix/files/table.h"

#define STEP_BYTES ((size_t)128 << 10) /* the most that one request reads or writes of a stream */

/* How long Linux may say nothing after a signal, or after a poll's own time is up. */
#define SILENCE_NS BH_SECOND

struct request {
    struct bh_promise promise;
    struct bh_arena arena;
    struct file *files[2];
    bool is_cancelled;
    bool makes_descriptor; /* which is closed if nobody takes it */
    /* Of a read. */
    uint8_t *data;
    size_t bytes, taken;
    void *table; /* NULL unless it is a recvmsg */
    struct msghdr message;
    struct request *next;
};

/* With an arena of that size, if it is not 0. */
int request_new(struct request **request, size_t bytes);

/* The same, with `data` at the arena's start and `extra_bytes` of room behind it. Where shared
 * memory is short, `bytes` in the request is less than was asked for, down to `least_bytes`. */
int request_for_data(struct request **request, size_t bytes, size_t least_bytes,
                     size_t extra_bytes);

/* Like bh_arena_open, but it waits as a system call does. */
int open_arena(struct bh_arena *arena, size_t bytes);

void request_submit(struct request *request, const struct bh_io_op *op, struct file *file);
void request_cancel(struct request *request);
bool request_is_answered(void *request);

/* Of one that is answered. A lie and a lost proxy are EIO. */
long request_result(const struct request *request);
long checked_result(int64_t result);

/* It was answered, and had done nothing when it was cancelled. */
bool request_came_to_nothing(const struct request *request);

enum patience {
    QUICK,    /* Linux would not be interrupted in it, so only its silence gives way to a signal */
    BLOCKING, /* a signal cancels it */
};

/* Like posix_wait, for what is QUICK. */
int wait_quick(bool (*ready)(void *), void *argument);

/* 0 once it has a result that counts. Otherwise it has been cancelled, and may yet have one:
 * -ERESTARTSYS, -ETIMEDOUT, or -ETIME at the deadline. */
int request_wait(struct request *request, enum patience patience, uint64_t deadline_ns);

/* Submits, waits, and gives the result or why there is none. */
long request_run(struct request *request, const struct bh_io_op *op, struct file *file,
                 enum patience patience);

/* Frees it, now or when Linux has answered. It may be NULL. */
void request_drop(struct request *request);
void request_reap(void);

/* Whole requests. */
long ask(struct file *file, long number, enum bh_io_expect expect, uint64_t second, uint64_t third);
long ask_struct(struct file *file, long number, void *to, size_t bytes, check *is_true);
long ask_status(struct file *file, struct linux_stat *status);
int request_close(int number);
void request_close_unattended(int number);

/* Logs the first few. Returns -EIO. */
int report_lie(const char *what);
