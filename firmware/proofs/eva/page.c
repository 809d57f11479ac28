/* Page accounting, through every sequence of calls, however long, by two partitions whose quotas
 * fill two small pools, and by a tenant's grant out of the second's. The states are few, so Eva
 * follows each until it meets none that is new. */
#include "kernel/core/page.h"

#include <stdlib.h>

#include "kernel/core/trace.h"
#include "prelude.h"

enum { FIRST, DONOR, GRANT, PAYERS, NOBODY = -1 };
enum { SECURE, FENCED, POOLS };
enum { RESERVED = 2, POOL_PAGES = RESERVED + FIRST_QUOTA + SECOND_QUOTA };
enum { FENCED_PAGES = SECOND_QUOTA, ALL_PAGES = POOL_PAGES + FENCED_PAGES };

/* The secure pool, and then the fenced one. */
static uint8_t memory[ALL_PAGES * BH_PAGE_BYTES];
struct partition partitions[BH_MAX_PARTITIONS];
static struct account grant;
static struct account *const accounts[PAYERS] = {&partitions[FIRST].account,
                                                 &partitions[DONOR].account, &grant};

/* The driver's own books. A grant's quotas count as owned by its donor. */
static int owner[ALL_PAGES];
static uint32_t owned[PAYERS][POOLS];
static uint32_t quota[PAYERS][POOLS] = {{RESERVED + FIRST_QUOTA, 0}, {SECOND_QUOTA, FENCED_PAGES}};
static bool is_granted;

static const struct bh_rules table = {
    .partition_count = GRANT,
    .partitions = {{.quota_pages = RESERVED + FIRST_QUOTA},
                   {.quota_pages = SECOND_QUOTA, .fenced_pages = FENCED_PAGES}},
};
static struct board machine = {.pool_bytes = POOL_PAGES * PAGE_BYTES,
                               .fenced_bytes = FENCED_PAGES * PAGE_BYTES};
const struct bh_rules *rules = &table;
const struct board *board = &machine;

void panic(const char *reason)
{
    //@ assert the_kernel_never_panics: \false;
    abort();
}

/* One core, and no trace. */
struct hold lock_acquire(struct lock *lock, struct lock_holder *holder)
{
    return (struct hold){0};
}

void trace(const struct partition *partition, uint8_t program, enum bh_event event, uint32_t a,
           uint64_t b, uint64_t c)
{
}

void arch_zero_page(void *page)
{
    memset(page, 0, PAGE_BYTES);
}

static bool fits_quota(int id, int pool, uint32_t count)
{
    return owned[id][pool] + count <= quota[id][pool];
}

/* The new owner then writes whatever it likes. */
static void receive(int id, int pool, uint8_t *page)
{
    long offset = page - memory, number = offset / BH_PAGE_BYTES;
    //@ assert a_page_is_aligned: offset % BH_PAGE_BYTES == 0;
    //@ assert a_page_is_from_its_pool: pool == FENCED <==> number >= POOL_PAGES;
    //@ assert a_page_has_one_owner: owner[number] == NOBODY;
    //@ assert a_page_comes_zeroed: page[0 .. BH_PAGE_BYTES - 1] == {0};
    owner[number] = id;
    owned[id][pool]++;
    make_unknown(page, PAGE_BYTES);
}

static void allocate(int id, int pool)
{
    ASSERTED bool fits = fits_quota(id, pool, 1);
    uint8_t *page = pool == FENCED ? page_alloc_fenced(accounts[id]) : page_alloc(accounts[id]);
    //@ assert refused_exactly_at_the_quota: fits <==> page != \null;
    if (page)
        receive(id, pool, page);
}

/* DMA may write a fenced page even while it is free. */
static void release(int number)
{
    int pool = number < POOL_PAGES ? SECURE : FENCED;
    uint8_t *page = memory + number * PAGE_BYTES;
    page_free(accounts[owner[number]], page);
    if (owner[number] == GRANT) {
        //@ assert a_page_is_left_wiped: page[sizeof(void *) .. BH_PAGE_BYTES - 1] == {0};
    }
    owned[owner[number]][pool]--;
    owner[number] = NOBODY;
    if (pool == FENCED)
        make_unknown(page, PAGE_BYTES);
}

/* The secure pages that one payer holds from `first` on. */
static void recharge(int first, int to)
{
    int from = owner[first];
    uint32_t count = 0;
    for (int number = first; number < POOL_PAGES; number++)
        count += owner[number] == from;
    ASSERTED bool fits = from == to || fits_quota(to, SECURE, count);
    bool moved = pages_recharge(accounts[from], accounts[to], count);
    //@ assert moved_exactly_if_they_fit: moved == fits;
    if (!moved)
        return;
    owned[from][SECURE] -= count;
    owned[to][SECURE] += count;
    for (int number = first; number < POOL_PAGES; number++)
        if (owner[number] == from)
            owner[number] = to;
}

static void set_grant(uint32_t pages, uint32_t fenced_pages)
{
    quota[GRANT][SECURE] = grant.secure.pages = pages;
    quota[GRANT][FENCED] = grant.fenced.pages = fenced_pages;
}

static void donate(uint32_t pages, uint32_t fenced_pages)
{
    ASSERTED bool fits =
        fits_quota(DONOR, SECURE, pages) && fits_quota(DONOR, FENCED, fenced_pages);
    set_grant(pages, fenced_pages);
    is_granted = pages_donate(accounts[DONOR], &grant);
    //@ assert granted_exactly_if_it_fits: is_granted == fits;
    if (!is_granted)
        set_grant(0, 0);
    owned[DONOR][SECURE] += quota[GRANT][SECURE];
    owned[DONOR][FENCED] += quota[GRANT][FENCED];
}

static void take_back(void)
{
    pages_take_back(accounts[DONOR], &grant);
    owned[DONOR][SECURE] -= quota[GRANT][SECURE];
    owned[DONOR][FENCED] -= quota[GRANT][FENCED];
    set_grant(0, 0);
    is_granted = false;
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
        int id = choose(PAYERS);
        allocate(id, choose(POOLS));
    } else if (any_word()) {
        int number = RESERVED + choose(ALL_PAGES - RESERVED);
        if (owner[number] != NOBODY && any_word())
            release(number);
        else if (owner[number] != NOBODY && number < POOL_PAGES)
            recharge(number, choose(PAYERS));
    } else if (!is_granted) {
        donate(1, (uint32_t)choose(2));
    } else if (!owned[GRANT][SECURE] && !owned[GRANT][FENCED]) {
        take_back();
    }
}

static void boot(void)
{
    make_unknown(memory, sizeof memory);
    machine.pool_address = arch_physical(memory);
    machine.fenced_address = arch_physical(memory + machine.pool_bytes);
    for (int id = 0; id < GRANT; id++)
        partitions[id].account =
            (struct account){&partitions[id], {quota[id][SECURE]}, {quota[id][FENCED]}};
    grant.partition = &partitions[DONOR];
    grant.wipes = true;
    for (int number = 0; number < ALL_PAGES; number++)
        owner[number] = NOBODY;
    allow_turns(GRANT + RESERVED);
    pages_init();
    uint8_t *reserved = pages_reserve(accounts[FIRST], RESERVED);
    for (int number = 0; number < RESERVED; number++)
        receive(FIRST, SECURE, reserved + number * PAGE_BYTES);
    if (any_word()) { /* for a channel */
        allow_turns(FENCED_PAGES);
        reserved = pages_reserve_fenced(accounts[DONOR], FENCED_PAGES);
        for (int number = 0; number < FENCED_PAGES; number++)
            receive(DONOR, FENCED, reserved + number * PAGE_BYTES);
    }
}

int main(void)
{
    boot();
    allow_turns(0);
    while (any_word()) {
        any_call();
        for (int id = 0; id < PAYERS; id++) {
            //@ assert the_books_agree: accounts[id]->secure.used == owned[id][SECURE];
            //@ assert the_books_agree: accounts[id]->fenced.used == owned[id][FENCED];
        }
    }
    return 0;
}
