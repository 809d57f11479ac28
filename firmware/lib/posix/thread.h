/* The program's threads, and the one lock. Each is a thread of the kernel's, one priority below the
 * enclave's first, which runs none of the program and supervises. */
#pragma once
#include <signal.h>

#include "abi/upcall.h"
#include "lib/enclave/thread.h"
#include "lib/posix/entry.h"
#include "lib/posix/posix.h"

/* All that the program had in the processor. */
struct context {
    _Alignas(16) struct bh_trap_frame frame;
    _Alignas(16) uint8_t vectors[32][16];
    uint32_t fpsr, fpcr;
    uint64_t pointer;
};

enum sleep { AWAKE, ASLEEP, ASLEEP_ON_LINUX };

/* Its handler's stack lies just below it. */
struct thread {
    struct context context;
    struct thread_block block;
    struct bh_thread_words words;
    int id; /* 0 once it has ended */
    unsigned core;
    char name[16];
    uint64_t clear_address, robust_list;
    struct child *child; /* for which it acts until execve */
    void *child_files;

    uint64_t call, call_deadline_ns; /* the deadline is 0 until the call first waits */
    uint64_t own_deadline_ns;        /* see posix_own_deadline */
    uint64_t restart_deadline_ns;    /* of the call that is about to be made again, or 0 */
    int restart;                     /* the call gave this ERESTART error, or 0 */
    bool must_yield;
    enum sleep sleep;
    uint32_t is_roused; /* a futex */
    uint64_t started_ns, slept_ns;
    bool (*ready)(void *argument); /* while it is in posix_wait */
    void *argument;
    uint64_t futex, futex_turn;
    uint32_t futex_bits;

    /* Signal n is bit n - 1. */
    uint64_t blocked, pending, awaited, blocked_after_call;
    bool has_mask_for_call;
    stack_t signal_stack;
};

_Static_assert(offsetof(struct thread, context.vectors) == THREAD_VECTORS &&
                   offsetof(struct thread, context.fpsr) == THREAD_FPSR &&
                   offsetof(struct thread, context.pointer) == THREAD_POINTER &&
                   offsetof(struct thread, block.words) == THREAD_OWN_POINTER,
               "entry.S agrees");

extern struct thread supervisor;
extern int process_id;

static inline struct thread *this_thread(void)
{
    return (struct thread *)((uint8_t *)__builtin_thread_pointer() - THREAD_OWN_POINTER);
}

/* The first living one after that one, or after NULL. */
struct thread *thread_after(const struct thread *thread);
// NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot be in parentheses
#define for_each_thread(each)                                                                      \
    for (struct thread *each = thread_after(NULL); (each); (each) = thread_after(each))
// NOLINTEND(bugprone-macro-parentheses)

struct thread *thread_with_id(int id);
unsigned thread_count(void);

enum { LAST_LINUX_ID = 1 << 22 };

/* Above any that Linux gives. */
int new_id(void);

/* Makes the caller the supervisor, holding the lock. */
void threads_init(void);
bool thread_start_first(uint64_t entry, uint64_t stack);

/* Once the program is ending, any of its threads but the one that ends it stops here for good. */
void runtime_lock(void);
void runtime_unlock(void);

/* Delivers signals, gives way if its slice is over, and unlocks, ahead of upcall_return. */
void thread_leave(struct thread *self);

/* Ends the slice of the thread that has each core. */
void threads_rotate(void);

/* With the status, or else by the signal. It waits for what was written behind. */
_Noreturn void program_end(int status, int signal);

/* entry.S */
void upcall_entry(void);
_Noreturn void upcall_return(struct thread *self);
void signal_return(void);
