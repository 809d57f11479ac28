/* An enclave's threads and futexes. */
#include "lib/enclave/thread.h"

#include "lib/api/backend.h"
#include "lib/enclave/call.h"

/* Each stack lies at the start of a place of its own, whose rest guards the next one. */
#define STACKS ((uint8_t *)0x7f00000000)
#define PLACE_BYTES (2 * BH_MAX_STACK_BYTES)

static uint64_t places_taken;

static volatile struct bh_thread_words *own_words(void)
{
    return *(struct bh_thread_words **)__builtin_thread_pointer();
}

/* The kernel looks only while this thread is stopped, so the order of the code is enough. */
INLINE void backend_begin_publish(void)
{
    own_words()->busy = 1;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

INLINE void backend_end_publish(void)
{
    volatile struct bh_thread_words *words = own_words();
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    words->busy = 0;
    if (RARELY(words->must_end))
        kernel_exit(0);
}

_Noreturn static void run(struct bh_thread *thread)
{
    struct thread_block block;
    thread_block_use(&block, &thread->words);
    thread->function(thread->argument);
    kernel_call(BH_CALL_THREAD_EXIT, 0, 0, 0);
    __builtin_trap();
}

static int take_place(void)
{
    for (int place = 0; place < 64; place++)
        if (!(__atomic_fetch_or(&places_taken, UINT64_C(1) << place, __ATOMIC_ACQUIRE) >> place &
              1))
            return place;
    return BH_E_LIMIT;
}

static uint8_t *stack_of(const struct bh_thread *thread)
{
    return STACKS + thread->handle * PLACE_BYTES;
}

int backend_thread_start(struct bh_thread *thread, const struct bh_thread_options *options)
{
    _Static_assert(offsetof(struct bh_thread, words) == 0, "the words are the thread's argument");
    int place = take_place();
    if (place < 0)
        return place;
    thread->handle = (uintptr_t)place;
    struct bh_thread_request request = {
        .entry = (uint64_t)run,
        .stack = (uint64_t)(stack_of(thread) + thread->stack_bytes),
        .words = (uint64_t)&thread->words,
        .starter_words = (uint64_t)own_words(),
        .priority = options->priority,
        .core = options->core,
    };
    int status = bh_map(stack_of(thread), thread->stack_bytes, BH_READ | BH_WRITE | BH_SECURE);
    if (status < 0)
        thread->stack_bytes = 0;
    else
        status = kernel_call(BH_CALL_THREAD_START, (uint64_t)&request, 0, 0);
    if (status < 0)
        backend_thread_reap(thread);
    return status;
}

void backend_thread_reap(struct bh_thread *thread)
{
    bh_unmap(stack_of(thread), thread->stack_bytes);
    __atomic_fetch_and(&places_taken, ~(UINT64_C(1) << thread->handle), __ATOMIC_RELEASE);
}

int backend_futex_wait(const uint32_t *word, uint32_t expected, uint64_t deadline_ticks)
{
    return kernel_call(BH_CALL_FUTEX_WAIT, (uint64_t)word, expected, deadline_ticks);
}

int bh_futex_wake(const uint32_t *word, uint32_t count)
{
    /* Only those that the first call found, as a woken thread may wait again at once. */
    uint32_t woken = 0;
    for (; woken < count; woken++) {
        int waiting = kernel_call(BH_CALL_FUTEX_WAKE, (uint64_t)word, 0, 0);
        if (waiting <= 0)
            return woken ? (int)woken : waiting;
        if (!woken && (uint32_t)waiting < count)
            count = (uint32_t)waiting;
    }
    return (int)woken;
}
