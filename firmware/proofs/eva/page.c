/* Page accounting, through every sequence of calls, however long, by two partitions whose quotas
 * fill a small pool. The states are few, so Eva follows each until it meets none that is new. */
#include "kernel/core/page.h"

#include <stdlib.h>

#include "kernel/core/trace.h"
#include "prelude.h"

enum { PAYERS = 2, RESERVED = 2, POOL_PAGES = RESERVED + FIRST_QUOTA + SECOND_QUOTA, NOBODY = -1 };

static uint8_t memory[POOL_PAGES * BH_PAGE_BYTES];
struct partition partitions[BH_MAX_PARTITIONS];

/* The driver's own books. */
static int owner[POOL_PAGES];
static uint32_t owned[PAYERS];

static const struct bh_rules table = {
    .partition_count = PAYERS,
    .partitions = {{.quota_pages = RESERVED + FIRST_QUOTA}, {.quota_pages = SECOND_QUOTA}},
};
static struct board machine = {.pool_bytes = sizeof memory};
const struct bh_rules *rules = &table;
const struct board *board = &machine;

void panic(const char *reason)
{
    //@ assert the_kernel_never_panics: \false;
    abort();
}

/* One core, and no trace. */
void lock_acquire(struct lock *lock, struct lock_holder *holder)
{
}

void trace(const struct partition *partition, uint8_t program, enum bh_event event, uint32_t a,
           uint64_t b, uint64_t c)
{
}

void arch_zero_page(void *page)
{
    memset(page, 0, PAGE_BYTES);
}

static bool fits_quota(int id, uint32_t count)
{
    return owned[id] + count <= table.partitions[id].quota_pages;
}

/* The new owner then writes whatever it likes. */
static void receive(int id, uint8_t *page)
{
    long offset = page - memory, number = offset / BH_PAGE_BYTES;
    //@ assert a_page_is_aligned: offset % BH_PAGE_BYTES == 0;
    //@ assert a_page_has_one_owner: owner[number] == NOBODY;
    //@ assert a_page_comes_zeroed: page[0 .. BH_PAGE_BYTES - 1] == {0};
    owner[number] = id;
    owned[id]++;
    make_unknown(page, PAGE_BYTES);
}

static void allocate(int id)
{
    ASSERTED bool fits = fits_quota(id, 1);
    uint8_t *page = page_alloc(&partitions[id]);
    //@ assert refused_exactly_at_the_quota: fits <==> page != \null;
    if (page)
        receive(id, page);
}

static void release(int number)
{
    page_free(&partitions[owner[number]], memory + number * PAGE_BYTES);
    owned[owner[number]]--;
    owner[number] = NOBODY;
}

/* The pages that one partition holds from `first` on. */
static void recharge(int first, int to)
{
    int from = owner[first];
    uint32_t count = 0;
    for (int number = first; number < POOL_PAGES; number++)
        count += owner[number] == from;
    ASSERTED bool fits = from == to || fits_quota(to, count);
    bool moved = pages_recharge(&partitions[from], &partitions[to], count);
    //@ assert moved_exactly_if_they_fit: moved == fits;
    if (!moved)
        return;
    owned[from] -= count;
    owned[to] += count;
    for (int number = first; number < POOL_PAGES; number++)
        if (owner[number] == from)
            owner[number] = to;
}

/* Any value below `count`, each on a path of its own. */
static int choose(int count)
{
    int value = 0;
    while (value + 1 < count && any_word())
        value++;
    return value;
}

static void any_call(void)
{
    if (any_word()) {
        allocate(choose(PAYERS));
        return;
    }
    int number = RESERVED + choose(POOL_PAGES - RESERVED);
    if (owner[number] == NOBODY)
        return;
    if (any_word())
        release(number);
    else
        recharge(number, choose(PAYERS));
}

static void boot(void)
{
    make_unknown(memory, sizeof memory);
    machine.pool_address = arch_physical(memory);
    for (int id = 0; id < PAYERS; id++)
        partitions[id].rule = &table.partitions[id];
    for (int number = 0; number < POOL_PAGES; number++)
        owner[number] = NOBODY;
    allow_turns(PAYERS + RESERVED);
    pages_init();
    uint8_t *reserved = pages_reserve(&partitions[0], RESERVED);
    for (int number = 0; number < RESERVED; number++)
        receive(0, reserved + number * PAGE_BYTES);
}

int main(void)
{
    boot();
    allow_turns(0);
    while (any_word()) {
        any_call();
        //@ assert the_books_agree: partitions[0].used_pages == owned[0];
        //@ assert the_books_agree: partitions[1].used_pages == owned[1];
    }
    return 0;
}
