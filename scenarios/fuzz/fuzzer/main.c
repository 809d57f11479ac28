/* An enclave's side of the call fuzzer. It exits with all that the stream has taken. */
#include "../../hostile/hostile.h"
#include "abi/image.h"
#include "helpers.h"

// NOLINTNEXTLINE(bugprone-suspicious-include): it lies where Kbuild can see it
#include "../call-fuzz/generator.c"

#define BUDGET_NS BH_MS /* as in the attack's rules */

enum { SEED, CALLS, ORDER_NUMBERS };
enum { ADDRESS_BITS = 39 };
enum { NEAR_PAGES = 256, FAR_PAGES = 8, PAGE_WORDS = BH_PAGE_BYTES / sizeof(uint64_t) };

static struct fuzz_stage enclave_stage;

uint64_t side_address(const void *staged)
{
    return (uint64_t)staged;
}

/* More than the quota can hold. The far ones need tables of their own. */
uint64_t side_page(uint64_t choice)
{
    uint64_t page = choice % (NEAR_PAGES + FAR_PAGES);
    return BH_RINGS_END +
           (page < NEAR_PAGES ? page : 512ULL << 2 * (page - NEAR_PAGES)) * BH_PAGE_BYTES;
}

bool side_is_vital(uint64_t address)
{
    return address >= BH_PROGRAM_START && address < BH_STACK_END;
}

void side_note(enum fuzz_note tag, uint64_t value)
{
    bh_note(tag, (int64_t)value);
}

int raw_call(const struct fuzz_call *call)
{
    register uint64_t x8 __asm__("x8") = call->number;
    register uint64_t x0 __asm__("x0") = call->x[0];
    register uint64_t x1 __asm__("x1") = call->x[1];
    register uint64_t x2 __asm__("x2") = call->x[2];
    register uint64_t x3 __asm__("x3") = call->x[3];
    __asm__ volatile("svc #1" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
    return (int)x0;
}

void side_sleep_until(uint64_t ticks)
{
    raw_call(&(struct fuzz_call){BH_CALL_WAIT, {0, 0, ticks}});
}

/* The auditor fills whole pages, so a few words of one tell. Reading all would spend the budget. */
static void inspect_new_page(uint64_t *page, uint64_t access)
{
    for (size_t word = 0; word < PAGE_WORDS; word += PAGE_WORDS / 8 - 1) {
        if (page[word])
            side_note(NOTE_DIRTY_PAGE, page[word]);
        if (access & BH_WRITE)
            page[word] = fuzz_random();
    }
}

/* A request that is read from anywhere else would start a thread that faults. */
static int start_thread(const struct fuzz_call *call)
{
    if (call->x[0] != side_address(&enclave_stage.request))
        return call->x[0] >> ADDRESS_BITS ? raw_call(call) : BH_E_DENIED;
    helper_prepare(&enclave_stage.request, &enclave_stage.word);
    int result = raw_call(call);
    helper_started(result);
    return result;
}

/* A stream can fill the quota before a rare call that needs a page has once succeeded. */
static int call_with_room(const struct fuzz_call *call)
{
    int result = raw_call(call);
    if (result != BH_E_QUOTA || fuzz.has_succeeded[call->number])
        return result;
    for (uint64_t page = 0; page < NEAR_PAGES; page++)
        raw_call(&(struct fuzz_call){BH_CALL_UNMAP, {side_page(page)}});
    return raw_call(call);
}

int side_call(const struct fuzz_call *call)
{
    /* Later loads may all find the quota spent, so the result of the first is kept until asked. */
    static bool has_asked;
    if (call->number == BH_CALL_EXIT || (call->number == BH_CALL_START_STORED && !has_asked))
        return BH_E_DENIED;
    if (call->number == BH_CALL_THREAD_START)
        return start_thread(call);
    int result = call_with_room(call);
    has_asked |= call->number == BH_CALL_START_RESULT;
    /* The first thread is refused this call, and it does not return to the others. */
    if (call->number == BH_CALL_THREAD_EXIT && helper_has_ended())
        return BH_OK;
    if (result == BH_OK && call->number == BH_CALL_MAP)
        inspect_new_page((uint64_t *)call->x[0], call->x[1]);
    if (result == BH_OK && call->number == BH_CALL_TOPIC_MAP && call->x[1] == 0)
        fuzz_forge_ring((void *)call->x[2], call->x[0]);
    if (result > 0 && call->number == BH_CALL_DEVICE_CONTROL && call->x[1] == BH_CARD_MAP)
        side_note(NOTE_CARD_MAPPED, (uint64_t)result);
    return result;
}

/* With about the least budget that the kernel lets a donor keep, or lets it give. */
static int spawn_at_the_edge(bool keeps_least)
{
    int status = BH_E_BUDGET;
    for (uint64_t least_ns = 16; status == BH_E_BUDGET && least_ns < BUDGET_NS; least_ns *= 2) {
        uint64_t budget_ns = keeps_least ? BUDGET_NS - least_ns : least_ns;
        status = bh_spawn("offspring", &(struct bh_donation){budget_ns, 128 << 10, BH_PAGE_BYTES},
                          UINT64_MAX);
    }
    return status;
}

int main(void)
{
    uint64_t order[ORDER_NUMBERS];
    if (!await_order("call-fuzz", order, ORDER_NUMBERS) || spawn_at_the_edge(order[SEED] % 2) < 0)
        return 1;
    fuzz_run(&enclave_stage, order[SEED], order[CALLS]);
    side_note(NOTE_FINISHED, order[CALLS]);
    return 0;
}
