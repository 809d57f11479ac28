/* A task is whoever makes calls: an enclave, a loader, or Linux. It ties threads to an address
 * space and a table of handles, all at one account's cost. */
#pragma once
#include "kernel/core/grant.h"
#include "kernel/core/space.h"
#include "kernel/core/thread.h"

enum task_kind { TASK_ENCLAVE = 1, TASK_LOADER = 2, TASK_LINUX = 4, TASK_GUEST = 8 };

enum handle_kind { HANDLE_TOPIC, HANDLE_DEVICE, HANDLE_PORTAL, HANDLE_CARD };

struct handle {
    enum handle_kind kind;
    void *object;
    void (*release)(void *object); /* or NULL */
    struct beacon *beacon;         /* NULL: nothing to wait for */
    struct watch watch;
};

struct task {
    enum task_kind kind;
    uint8_t program;  /* for the trace */
    bool has_threads; /* from its second thread on, so that `lock` is needed */
    bool ending;
    struct lock lock;
    struct partition *partition;
    struct grant *grant;
    struct account *account;
    struct list threads; /* those on a futex are in the order in which they came */
    uint32_t thread_count;
    struct space *space;      /* NULL for Linux */
    struct thread *thread;    /* the first, and the last to go; for Linux, the one on core 0 */
    struct load *load;        /* for a loader, its own work; otherwise the one that it asked for */
    int load_status;          /* of the last one that it asked for */
    struct signal load_ended; /* raised with it */
    struct portal *portal;    /* which one of its handles holds, or NULL */
    struct tenant *tenant;    /* that it is, or NULL */
    int exit_status;
    unsigned closed_handles; /* how far its end has come */
    struct handle *handles[BH_MAX_HANDLES];
};

/* With a thread that has not started, and no space. NULL at the quota. */
struct task *task_create(enum task_kind kind, struct server *server, struct grant *grant,
                         uint8_t program, uint8_t level);

/* One more, which has not started. */
struct thread *task_add_thread(struct task *task, struct server *server, uint8_t level);

/* For a task that has no space, handle, load or other thread left. */
void task_free(struct task *task);

/* Returns the handle's number. */
int handle_open(struct task *task, struct handle opened);

/* NULL unless the number names a handle. */
struct handle *handle_at(const struct task *task, uint64_t number);

/* NULL unless the number names a handle of that kind. */
void *handle_object(const struct task *task, uint64_t number, enum handle_kind kind);

int handle_close(struct task *task, uint64_t number);

/* Copies of at most a page, from and to memory that the task itself may use. */
int task_read(const struct task *task, void *to, user_addr from, size_t bytes);
int task_write(const struct task *task, user_addr to, const void *from, size_t bytes);
