#include "lib/posix/thread.h"

#include <sched.h>
#include <string.h>

#include "lib/enclave/call.h"
#include "lib/posix/calls.h"
#include "lib/posix/clock.h"
#include "lib/posix/files/files.h"
#include "lib/posix/futex.h"
#include "lib/posix/layout.h"
#include "lib/posix/settings.h"
#include "lib/posix/signals.h"
#include "lib/posix/spawn.h"
#include "lib/posix/wait.h"

enum {
    STACK_BYTES = 32 << 10,
    PLACE_BYTES = STACK_BYTES + 2 * BH_PAGE_BYTES, /* with the thread itself, and a guard */
    LAST_OWN_ID = 1 << 29,
};

_Static_assert(sizeof(struct thread) <= BH_PAGE_BYTES, "a thread fits its page");
_Static_assert(THREADS_START + (uint64_t)BH_MAX_THREADS * PLACE_BYTES <= BITMAPS_START, "all fit");

struct thread supervisor;
int process_id;

static struct bh_mutex mutex;
static unsigned places_made, living;
static struct thread *ender, *running[BH_MAX_CORES];

static struct thread *thread_at(unsigned place)
{
    return (struct thread *)(THREADS_START + (uint64_t)place * PLACE_BYTES + STACK_BYTES);
}

struct thread *thread_after(const struct thread *thread)
{
    unsigned place = thread ? (unsigned)(((uint64_t)thread - THREADS_START) / PLACE_BYTES) + 1 : 0;
    for (; place < places_made; place++)
        if (thread_at(place)->id)
            return thread_at(place);
    return NULL;
}

struct thread *thread_with_id(int id)
{
    for_each_thread (each)
        if (each->id == id)
            return each;
    return NULL;
}

unsigned thread_count(void)
{
    return living;
}

int new_id(void)
{
    static int last = LAST_LINUX_ID;
    do
        last = last < LAST_OWN_ID ? last + 1 : LAST_LINUX_ID + 1;
    while (thread_with_id(last));
    return last;
}

void runtime_lock(void)
{
    bh_lock(&mutex, BH_NEVER);
    if (!ender || this_thread() == ender || this_thread() == &supervisor)
        return;
    bh_unlock(&mutex);
    for (;;)
        bh_sleep_until(BH_NEVER);
}

void runtime_unlock(void)
{
    bh_unlock(&mutex);
}

void thread_leave(struct thread *self)
{
    if (self->must_yield) {
        runtime_unlock();
        bh_yield();
        runtime_lock();
        self->must_yield = false;
    }
    signals_deliver(self);
    running[self->core] = self;
    runtime_unlock();
}

/* The kernel lets equal threads run until each blocks. So the one that last left the runtime still
 * has its core, unless it sleeps. */
void threads_rotate(void)
{
    for (unsigned core = 0; core < BH_MAX_CORES; core++) {
        struct thread *thread = running[core];
        if (thread && thread->id && thread->sleep == AWAKE) {
            thread->must_yield = true;
            thread_rouse(thread);
        }
    }
}

void threads_init(void)
{
    thread_block_use(&supervisor.block, &supervisor.words);
    supervisor.sleep = ASLEEP; /* whenever another thread has the lock */
    runtime_lock();
}

_Noreturn static void begin(struct bh_thread_words *words)
{
    struct thread *self = (struct thread *)((uint8_t *)words - offsetof(struct thread, words));
    thread_block_use(&self->block, &self->words);
    kernel_call(BH_CALL_SET_HANDLER, (uint64_t)upcall_entry, (uint64_t)&self->context.frame, 0);
    runtime_lock();
    thread_leave(self);
    upcall_return(self);
}

/* A place keeps its pages for the next thread. */
static struct thread *take_place(void)
{
    unsigned place = 0;
    while (place < places_made && thread_at(place)->id)
        place++;
    struct thread *thread = thread_at(place);
    if (place == places_made) {
        if (bh_map((uint8_t *)thread - STACK_BYTES, STACK_BYTES + BH_PAGE_BYTES,
                   BH_READ | BH_WRITE | BH_SECURE) < 0)
            return NULL;
        places_made++;
    }
    while (__atomic_load_n(&thread->words.running, __ATOMIC_ACQUIRE))
        bh_futex_wait(&thread->words.running, 1, BH_NEVER);
    *thread = (struct thread){.started_ns = bh_now_ns(), .signal_stack.ss_flags = SS_DISABLE};
    return thread;
}

/* Of the partition's, the one with the fewest threads. */
static unsigned choose_core(void)
{
    unsigned counts[BH_MAX_CORES] = {0}, best = (unsigned)__builtin_ctz(settings->cores);
    for_each_thread (each)
        counts[each->core]++;
    for (unsigned core = best + 1; core < BH_MAX_CORES; core++)
        if (settings->cores >> core & 1 && counts[core] < counts[best])
            best = core;
    return best;
}

/* It goes no further than runtime_lock until the caller has let go. */
static bool launch(struct thread *thread, int id)
{
    thread->core = choose_core();
    thread->words.running = 1;
    struct bh_thread_request request = {
        .entry = (uint64_t)begin,
        .stack = (uint64_t)thread,
        .words = (uint64_t)&thread->words,
        .starter_words = (uint64_t)&this_thread()->words,
        .priority = (int32_t)settings->priority - 1,
        .core = (int32_t)thread->core,
    };
    int status = kernel_call(BH_CALL_THREAD_START, (uint64_t)&request, 0, 0);
    if (status == BH_E_DENIED) { /* An enclave on a grant has one core. */
        thread->core = this_thread()->core;
        request.core = BH_INHERIT;
        status = kernel_call(BH_CALL_THREAD_START, (uint64_t)&request, 0, 0);
    }
    if (status < 0) {
        thread->words.running = 0;
        return false;
    }
    thread->id = id;
    living++;
    count_awake(1, bh_now_ns());
    return true;
}

bool thread_start_first(uint64_t entry, uint64_t stack)
{
    struct thread *thread = take_place();
    if (!thread)
        return false;
    thread->context.frame.pc = entry;
    thread->context.frame.sp = stack;
    memcpy(thread->name, signed_name.text, lesser(signed_name.bytes, sizeof thread->name - 1));
    return launch(thread, process_id);
}

static long start_thread(const uint64_t *a)
{
    const struct thread *self = this_thread();
    uint64_t flags = a[0];
    if (living + 1 >= settings->threads) {
        posix_unsupported("more threads than the rules allow");
        return -EAGAIN;
    }
    struct thread *thread = take_place();
    if (!thread)
        return -ENOMEM;
    thread->context = self->context;
    thread->context.frame.x[0] = 0;
    if (a[1])
        thread->context.frame.sp = a[1];
    if (flags & CLONE_SETTLS)
        thread->context.pointer = a[3];
    if (flags & CLONE_CHILD_CLEARTID)
        thread->clear_address = a[4];
    thread->blocked = self->blocked;
    memcpy(thread->name, self->name, sizeof thread->name);
    int id = new_id();
    if (!launch(thread, id))
        return -EAGAIN;
    if (flags & CLONE_PARENT_SETTID)
        user_write(a[2], &id, sizeof id);
    if (flags & CLONE_CHILD_SETTID)
        user_write(a[4], &id, sizeof id);
    return id;
}

CALL(clone)
{
    const uint64_t as_thread = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
    const uint64_t optional = CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID |
                              CLONE_CHILD_CLEARTID | CLONE_CHILD_SETTID | CLONE_DETACHED;
    uint64_t flags = a[0] & ~(uint64_t)CSIGNAL;
    if ((flags & ~optional) == as_thread)
        return start_thread(a);
    if (flags == (CLONE_VM | CLONE_VFORK))
        return child_begin(this_thread(), a[1]);
    posix_unsupported(flags & ~optional ? "clone with these flags" : "fork");
    return -ENOSYS;
}

void program_end(int status, int signal)
{
    struct thread *self = this_thread();
    /* A signal that kills it while it waits for Linux here ends that wait too. */
    if (!ender) {
        ender = self;
        for_each_thread (each)
            if (each != self && each->sleep == AWAKE)
                thread_rouse(each);
        signals_fall_silent(self);
        if (signal)
            waits_end_soon();
        status = files_finish(signal ? 128 + signal : status);
    }
    bh_io_set_ending(signal ? BH_PROXY_SIGNALLED : BH_PROXY_EXITED, signal ? signal : status);
    bh_exit(signal ? 128 + signal : status);
}

CALL(exit_group)
{
    if (this_thread()->child)
        return child_exit(this_thread(), (int)(a[0] & 0xff), 0);
    program_end((int)(a[0] & 0xff), 0);
}

CALL(exit)
{
    struct thread *self = this_thread();
    if (living == 1 || self->child)
        return call_exit_group(a);
    futexes_leave(self);
    self->id = 0;
    living--;
    count_awake(-1, bh_now_ns());
    signals_leave(self);
    runtime_unlock();
    kernel_call(BH_CALL_THREAD_EXIT, 0, 0, 0);
    __builtin_trap();
}

CALL(set_tid_address)
{
    this_thread()->clear_address = a[0];
    return this_thread()->id;
}

CALL(gettid)
{
    return this_thread()->child ? child_id(this_thread()) : this_thread()->id;
}

CALL(getpid)
{
    return this_thread()->child ? child_id(this_thread()) : process_id;
}

CALL(sched_yield)
{
    this_thread()->must_yield = true;
    return 0;
}
