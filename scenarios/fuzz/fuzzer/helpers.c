#include "helpers.h"

#include <bulkhead.h>

/* One more than the rules allow beside the first thread, so that one is always free. */
enum { HELPERS = 6, STACK_BYTES = 2048, MOST_STEPS = 32, SVC_0_SYNDROME = 0x56000000 };

#define OWN_PAGES UINT64_C(0x7e12340000) /* where no call of the stream's is likely to land */

static struct helper {
    struct bh_thread_words words; /* first, as their address is the thread's argument */
    bool was_started;
    uint64_t state;
    const uint32_t *futex;
    uint8_t handlers_stack[256];
    _Alignas(512) struct bh_trap_frame frame;
    _Alignas(16) uint8_t stack[STACK_BYTES];
} helpers[HELPERS], *newest;

#define CALL(number, ...) raw_call(&(struct fuzz_call){BH_CALL_##number, {__VA_ARGS__}})

static void use_a_page(const struct helper *helper)
{
    uint64_t page = OWN_PAGES + (uint64_t)(helper - helpers) * BH_PAGE_BYTES;
    if (CALL(MAP, page, BH_READ | BH_WRITE) < 0)
        return;
    if (__atomic_exchange_n((uint64_t *)page, page, __ATOMIC_RELAXED))
        bh_note(NOTE_DIRTY_PAGE, 0);
    CALL(UNMAP, page);
}

static void step(struct helper *helper, uint64_t choice)
{
    uint64_t handle = (choice >> 16) % 8, futex = (uint64_t)helper->futex;
    uint64_t deadline_ticks = fuzz_now_ticks() + choice / 64 % 16 * fuzz_ticks_per_ms();
    helper->words.busy = choice >> 10 & 1; /* It is spared at the end, until its next call. */
    switch ((choice >> 32) % 10) {
    case 0:
    case 1:
        CALL(FUTEX_WAIT, futex, 0, deadline_ticks);
        break;
    case 2:
        CALL(FUTEX_WAKE, futex);
        break;
    case 3:
        CALL(WAIT, handle, 1, deadline_ticks);
        break;
    case 4:
        CALL(CLOSE, handle);
        break;
    case 5:
        CALL(TOPIC_SYNC, handle);
        break;
    case 6:
        CALL(START_RESULT, deadline_ticks);
        break;
    case 7:
        __asm__ volatile("svc #0" ::: "memory");
        break;
    case 8:
        CALL(INTERRUPT, (uint64_t)&helpers[handle % HELPERS].frame);
        break;
    default:
        use_a_page(helper);
    }
}

_Noreturn static void run(struct helper *helper)
{
    for (uint64_t left = fuzz_next(&helper->state) % MOST_STEPS; left; left--)
        step(helper, fuzz_next(&helper->state));
    if (helper == &helpers[1])
        CALL(WAIT, 0, 0, UINT64_MAX);
    CALL(THREAD_EXIT, 0);
    __builtin_trap();
}

_Noreturn static void resume(void)
{
    __asm__ volatile("svc #2" ::: "memory");
    __builtin_trap();
}

/* A true fault still ends the enclave. */
_Noreturn static void on_upcall(const struct bh_trap_frame *frame)
{
    if (frame->syndrome && frame->syndrome != SVC_0_SYNDROME)
        __builtin_trap();
    resume();
}

_Noreturn static void begin(struct helper *helper)
{
    CALL(SET_HANDLER, (uint64_t)on_upcall, (uint64_t)&helper->frame);
    helper->frame = (struct bh_trap_frame){.x = {(uint64_t)helper},
                                           .sp = (uint64_t)(helper->stack + STACK_BYTES),
                                           .pc = (uint64_t)run,
                                           .pstate = fuzz_next(&helper->state)};
    resume();
}

static bool is_running(const struct helper *helper)
{
    return __atomic_load_n(&helper->words.running, __ATOMIC_ACQUIRE);
}

void helper_prepare(struct bh_thread_request *request, const uint32_t *futex)
{
    for (newest = helpers; is_running(newest);)
        newest++;
    newest->words.running = 1;
    newest->state = fuzz_random();
    newest->futex = futex;
    request->entry = (uint64_t)begin;
    request->stack = (uint64_t)(newest->stack + STACK_BYTES);
    request->words = (uint64_t)&newest->words;
}

static bool one_has_ended;

void helper_started(int result)
{
    one_has_ended |= newest->was_started;
    newest->was_started = result == BH_OK;
    if (result < 0)
        newest->words.running = 0;
}

bool helper_has_ended(void)
{
    return one_has_ended || (helpers[0].was_started && !is_running(&helpers[0]));
}
