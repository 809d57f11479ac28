#include "hostile_linux.h"

#include <sanitizer/asan_interface.h>
#include <string.h>

#include "fuzz.h"
#include "lib/io/io.h"

#define PROXY_ADDRESS UINT64_C(0x7000000000)

enum { HANDLE = 5, KEPT_REQUESTS = 64, WAKES_PER_SLEEP = 4 };

struct hostile hostile;

/* A page more than can be lent, which stays poisoned. */
static _Alignas(BH_PAGE_BYTES) uint8_t memory[(HOSTILE_MOST_PAGES + 1) * BH_PAGE_BYTES];

static struct request {
    uint64_t tag, address, bytes;
    bool is_call, is_done;
} requests[KEPT_REQUESTS];

static struct adversary {
    const uint8_t *input, *end;
    bool is_gone, is_locked;
    uint32_t request_count;
    uint32_t submission_head, call_head, completion_tail, answer_tail;
} own;

static void *page_at(size_t page)
{
    return memory + page * BH_PAGE_BYTES;
}

#define CONTROL ((struct bh_proxy_control *)page_at(0))
#define URING ((struct bh_uring_header *)page_at(BH_PROXY_RING_PAGE))

void hostile_begin(const uint8_t *data, size_t bytes)
{
    own = (struct adversary){.input = data, .end = data + bytes};
    hostile.has_scribbled = false;
    ASAN_POISON_MEMORY_REGION(memory, sizeof memory);
}

bool hostile_has_input(void)
{
    return own.input < own.end;
}

uint8_t hostile_draw(void)
{
    return hostile_has_input() ? *own.input++ : 0;
}

static void lend(uint32_t pages)
{
    uint32_t first = hostile.lent_pages;
    pages = pages < HOSTILE_MOST_PAGES - first ? pages : HOSTILE_MOST_PAGES - first;
    ASAN_UNPOISON_MEMORY_REGION(page_at(first), (size_t)pages * BH_PAGE_BYTES);
    hostile.lent_pages += pages;
    if (first < BH_PROXY_ARENA_PAGE)
        memset(page_at(first), 0, (size_t)pages * BH_PAGE_BYTES);
    if (!first)
        *CONTROL = (struct bh_proxy_control){BH_PROXY_VERSION, 77, PROXY_ADDRESS, .refusals = 0};
}

static void keep(struct request request)
{
    requests[own.request_count++ % KEPT_REQUESTS] = request;
}

static uint32_t kept_count(void)
{
    return own.request_count < KEPT_REQUESTS ? own.request_count : KEPT_REQUESTS;
}

static void read_requests(void)
{
    const struct bh_uring_submission *submissions = page_at(BH_PROXY_SUBMISSION_PAGE);
    const struct bh_proxy_call *calls = page_at(BH_PROXY_CALL_PAGE);
    for (int i = 0; i < KEPT_REQUESTS && own.submission_head != URING->submission_tail; i++) {
        const struct bh_uring_submission *entry =
            &submissions[own.submission_head++ % BH_PROXY_ENTRIES];
        keep((struct request){.tag = entry->tag, entry->address, entry->length, false, false});
    }
    for (int i = 0; i < KEPT_REQUESTS && own.call_head != CONTROL->call_tail; i++) {
        const struct bh_proxy_call *call = &calls[own.call_head++ % BH_PROXY_ENTRIES];
        keep((struct request){call->tag, call->arguments[1], call->arguments[2], true, false});
    }
}

void hostile_set_overflow(bool is_set)
{
    URING->submission_flags = is_set ? BH_URING_OVERFLOW : 0;
}

bool hostile_is_using(const void *data, size_t bytes)
{
    uint64_t address = PROXY_ADDRESS + (uint64_t)((const uint8_t *)data - memory);
    read_requests();
    for (const struct request *each = requests; each < requests + kept_count(); each++)
        if (!each->is_done && each->tag > BH_PROXY_TAG_ASIDE && each->address >= address &&
            each->address < address + bytes)
            return true;
    return false;
}

__attribute__((no_sanitize("address", "undefined", "coverage"))) bool hostile_can_see(uint64_t word)
{
    size_t pages =
        hostile.lent_pages < BH_PROXY_ARENA_PAGE ? hostile.lent_pages : BH_PROXY_ARENA_PAGE;
    for (size_t at = 0; at < pages * BH_PAGE_BYTES; at += sizeof word)
        if (*(const uint64_t *)(memory + at) == word)
            return true;
    return false;
}

static void post(uint64_t tag, int64_t result, bool is_answer, bool has_more)
{
    if (is_answer) {
        struct bh_proxy_answer *answers = page_at(BH_PROXY_ANSWER_PAGE);
        answers[own.answer_tail++ % BH_PROXY_ENTRIES] = (struct bh_proxy_answer){tag, result};
        CONTROL->answer_tail = own.answer_tail;
    } else {
        URING->completions[own.completion_tail++ % BH_PROXY_COMPLETIONS] =
            (struct bh_uring_completion){tag, (int32_t)result, has_more ? BH_URING_MORE : 0};
        URING->completion_tail = own.completion_tail;
    }
}

static int64_t some_result(uint64_t asked)
{
    int64_t whole = (int64_t)(uint32_t)asked;
    const int64_t results[] = {0,
                               1,
                               7,
                               whole,
                               whole,
                               whole / 2,
                               whole + 1,
                               -EAGAIN,
                               -4095,
                               INT32_MIN,
                               INT64_MAX,
                               INT32_MAX,
                               -E2BIG,
                               -ENOBUFS,
                               BH_PROXY_DESCRIPTORS - 1,
                               BH_PROXY_DESCRIPTORS};
    return results[hostile_draw() % (sizeof results / sizeof *results)];
}

/* Mostly one of the newest. */
static struct request *some_request(void)
{
    uint8_t age = hostile_draw();
    age = age < 192 ? age % 2 : age;
    return &requests[(own.request_count - 1 - age % kept_count()) % KEPT_REQUESTS];
}

static void complete(struct request *request, bool has_more)
{
    int64_t result = request->is_done ? HOSTILE_STALE_RESULT : some_result(request->bytes);
    post(request->tag, result, request->is_call, has_more);
    /* An accept has no address, and only an accept may go on. */
    request->is_done |= !has_more || request->address || request->is_call;
}

static void forge(const struct request *request)
{
    uint8_t choice = hostile_draw();
    if (choice % 2) /* its own tag, on the other ring */
        post(request->tag, HOSTILE_STALE_RESULT, !request->is_call, false);
    else
        post(request->tag ^ UINT64_C(1) << (48 + choice / 16), HOSTILE_STALE_RESULT,
             request->is_call, false);
}

static uint32_t some_word(void)
{
    uint8_t choice = hostile_draw();
    return choice < 128 ? choice * 5U : choice < 192 ? 0U - choice % 8 : choice * 0x01010101U;
}

/* The indices are at the start of their pages, and so is whatever is pushed first on an arena. */
static void scribble(void)
{
    uint8_t page = hostile_draw();
    uint32_t *words = page_at(page < 128 ? page % 2 : page % hostile.lent_pages);
    uint8_t word = hostile_draw();
    words[word % (page < 128 ? 24 : 256)] = some_word();
    hostile.has_scribbled = true;
}

static void flood(const struct request *request)
{
    for (int i = 0; i < BH_PROXY_ENTRIES; i++)
        post(request->is_done ? request->tag : BH_PROXY_TAG_SIGNAL, HOSTILE_STALE_RESULT,
             request->is_call, true);
}

void hostile_move(void)
{
    if (!hostile.has_portal || own.is_gone || !hostile_has_input())
        return;
    uint8_t choice = hostile_draw();
    if (hostile.lent_pages < BH_PROXY_LEAST_PAGES || choice < 24) {
        lend(choice % 4 ? BH_PROXY_FIRST_PAGES : 3);
        return;
    }
    read_requests();
    if (choice < 48) {
        URING->submission_head = own.submission_head;
        CONTROL->call_head = own.call_head;
    } else if (choice < 52) {
        post(BH_PROXY_TAG_SIGNAL, some_result(BH_PROXY_SIGNALS), true, false);
    } else if (choice == 52) {
        CONTROL->refusals++;
    } else if (choice == 53) {
        own.is_gone = true;
    } else if (choice == 54) {
        scribble();
    } else if (choice < 128 || !own.request_count) {
        return;
    } else if (choice < 230) {
        complete(some_request(), choice % 4 == 0);
    } else if (choice < 255) {
        forge(some_request());
    } else {
        flood(some_request());
    }
}

static void step(void)
{
    hostile.steps++;
    hostile_move();
}

/* The kernel */

int io_port_call(enum bh_call number, int handle, uint64_t argument)
{
    REQUIRE(hostile.has_portal == (number != BH_CALL_PORTAL_OPEN), "a call is on an open portal");
    step();
    switch (number) {
    case BH_CALL_PORTAL_OPEN:
        own = (struct adversary){own.input, own.end, .is_locked = own.is_locked};
        hostile.has_portal = true;
        return HANDLE;
    case BH_CALL_PORTAL_GROW:
        return HOSTILE_MOST_PAGES;
    case BH_CALL_PORTAL_LENT:
        return own.is_gone ? BH_E_GONE : (int)hostile.lent_pages;
    case BH_CALL_CLOSE:
        ASAN_POISON_MEMORY_REGION(memory, sizeof memory);
        hostile.has_portal = false;
        hostile.lent_pages = 0;
        return BH_OK;
    default:
        return BH_OK;
    }
}

uint8_t *io_port_memory(void)
{
    return memory;
}

static int sleep_until(uint64_t deadline_ns)
{
    REQUIRE(!own.is_locked, "no sleep holds the lock");
    step();
    hostile.now_ns = deadline_ns > hostile.now_ns ? deadline_ns : hostile.now_ns;
    return BH_E_TIMEOUT;
}

int io_port_sleep(int handle, uint64_t deadline_ns)
{
    if (hostile_draw() % WAKES_PER_SLEEP == 0)
        return sleep_until(deadline_ns);
    sleep_until(0);
    return BH_OK;
}

int bh_futex_wait(const uint32_t *word, uint32_t expected, uint64_t deadline_ns)
{
    return *word == expected ? sleep_until(deadline_ns) : BH_OK;
}

int bh_futex_wake(const uint32_t *word, uint32_t count)
{
    return 0;
}

uint64_t bh_now_ns(void)
{
    step();
    return hostile.now_ns += HOSTILE_CLOCK_STEP_NS;
}

int bh_lock(struct bh_mutex *mutex, uint64_t deadline_ns)
{
    REQUIRE(!own.is_locked, "the lock is not taken twice");
    own.is_locked = true;
    return BH_OK;
}

void bh_unlock(struct bh_mutex *mutex)
{
    own.is_locked = false;
}
