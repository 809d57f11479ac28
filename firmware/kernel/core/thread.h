/* Threads: their waits, and their periodic jobs. A thread blocks only by its own call, and every
 * wait ends at a deadline of its choice, whatever other partitions do. */
#pragma once
#include "kernel/core/sched.h"

/* Something that one partition's threads on one core can sleep on. Raising it takes constant time;
 * the waking is a chore of the sleepers' partition. */
struct signal {
    struct server *server;
    uint64_t raised;
    struct list waiters;
    struct chore waking;
    struct thread *doorbell; /* Linux's thread, if it wants its interrupt raised */
};

/* A holder's view of a signal: it has news until `seen` catches up. */
struct watch {
    struct signal *signal;
    uint64_t seen;
    bool was_slept_on;
};

enum thread_state {
    THREAD_READY,
    THREAD_WAITING,
    THREAD_BETWEEN_JOBS,
    THREAD_HALTED,
    /* In these it keeps its turns, but the kernel uses them. */
    THREAD_PREPARING,
    THREAD_DYING,
    THREAD_RESTARTING,
};

struct thread {
    struct arch_context context;
    struct runner runner;
    struct server *server;
    struct task *task;
    struct list sibling; /* among its task's threads, under the task's lock */
    uint64_t words;      /* the address of its struct bh_thread_words, or 0 */
    uint64_t futex;      /* the address on which it waits, or 0 */
    bool knows_of_end;
    bool interrupted; /* this and `handler` change under the task's lock */
    struct handler {
        uint64_t entry, frame;
        bool is_running;
    } handler;
    enum thread_state state;
    struct timer timeout;
    unsigned waiter_count;
    struct waiter {
        struct list link;
        struct thread *thread;
    } waiters[BH_MAX_WAIT];
    struct watch heard; /* what ended its last sleep, and so is no news to it */
    struct job {
        struct timer timer;
        uint64_t period_ticks, deadline_ticks, release_ticks;
        enum { JOB_NONE, JOB_DUE, JOB_RELEASED, JOB_MISSED } state;
        bool overran; /* the thread is still inside an earlier job */
    } job;
};

static inline struct thread *thread_of(struct runner *runner)
{
    return CONTAINER_OF(runner, struct thread, runner);
}

void signal_init(struct signal *signal, struct server *server);
void signal_raise(struct signal *signal);
void signal_set_doorbell(struct signal *signal, struct thread *thread);

/* A signal on each of a partition's cores. */
struct beacon {
    uint32_t cores;
    struct signal signals[BH_MAX_CORES];
};

void beacon_init(struct beacon *beacon, const struct partition *partition);
void beacon_raise(struct beacon *beacon);

static inline struct signal *beacon_for(struct beacon *beacon, const struct thread *thread)
{
    return &beacon->signals[core_of(thread->server)];
}

/* NULL at the payer's quota. The thread does not run until thread_start. */
struct thread *thread_create(struct account *payer, struct allowance *allowance, uint8_t program,
                             uint8_t level);
void thread_make_periodic(struct thread *thread, uint64_t period_ticks, uint64_t deadline_ticks);
void thread_start(struct thread *thread);

/* Returns BH_OK if a watch has news. Otherwise the thread sleeps: its call returns BH_OK when a
 * signal is raised, or else the BH_E_TIMEOUT that this returns, which an interruption hastens. */
int thread_wait(struct thread *thread, struct watch *const watches[], unsigned count,
                uint64_t deadline_ticks);

/* False if it no longer waits on that futex. */
bool thread_wake_from(struct thread *thread, uint64_t futex);

/* Ends any wait, and makes its core choose again. */
void thread_alert(struct thread *thread);

/* The same for an upcall, but a thread between jobs stays there. */
void thread_interrupt(struct thread *thread);

int thread_next_job(struct thread *thread);

/* To the back of the threads of its priority. */
void thread_yield(struct thread *thread);

/* Until thread_start. */
void thread_halt(struct thread *thread);

void thread_hand_to_kernel(struct thread *thread, enum thread_state state);
void thread_destroy(struct thread *thread);
