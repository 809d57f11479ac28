#include "kernel/core/portal.h"

#include "abi/portal.h"
#include "kernel/core/page.h"
#include "kernel/core/share.h"
#include "kernel/core/tenant.h"
#include "kernel/core/trace.h"
#include "pte.h"

#define START ((uint64_t)BH_PORTAL_START_GIB << 30)

enum { TABLES = BH_MAX_PORTAL_PAGES / BH_PORTAL_TABLE_PAGES };

struct portal {
    struct lock lock;
    uint8_t number, program;
    bool is_taken;
    bool is_gone;        /* Linux has left, or started again */
    struct task *holder; /* NULL while it is closed */
    uint64_t ticket;
    uint16_t asid;
    uint32_t table_count, lent_pages;
    uint64_t *tables[TABLES];
    void *blank;
    const uint8_t *channel; /* its pages, if they are a channel's and not Linux's */
    struct beacon woken;
};

static struct {
    uint32_t count;
    uint8_t first[BH_MAX_PROGRAMS];
    struct portal *all[BH_MAX_PORTALS];
    uint64_t news;
    struct signal rung;
} portals;

static void set_aside(uint8_t program)
{
    struct partition *partition = &partitions[rules->programs[program].partition];
    struct portal *portal = slab_alloc(&partition->account, sizeof *portal);
    if (!portal || portals.count == BH_MAX_PORTALS)
        panic("a partition has too little memory for its portals");
    portal->lock.rank = RANK_CHANNEL;
    portal->ticket = portal->number = (uint8_t)portals.count;
    portal->program = program;
    beacon_init(&portal->woken, partition);
    portals.all[portals.count++] = portal;
}

void portals_init(void)
{
    memset(&portals, 0, sizeof portals);
    signal_init(&portals.rung, linux_partition()->server);
    for (uint8_t program = 0; program < rules->program_count; program++) {
        const struct bh_program_rule *rule = &rules->programs[program];
        ASSERT(rule->shared_pages <= BH_MAX_PORTAL_PAGES);
        portals.first[program] = (uint8_t)portals.count;
        for (uint32_t i = 0; rule->shared_pages && i < rule->instances; i++)
            set_aside(program);
    }
}

struct portal *portal_guard(uint8_t program, const void *pages)
{
    struct portal *portal = portals.all[portals.first[program]];
    portal->channel = pages;
    return portal;
}

static uint32_t most_pages(const struct portal *portal)
{
    return rules->programs[portal->program].shared_pages;
}

static uint32_t room_pages(const struct portal *portal)
{
    return (uint32_t)min((uint64_t)portal->table_count * BH_PORTAL_TABLE_PAGES, most_pages(portal));
}

static user_addr table_address(uint64_t index)
{
    return (user_addr){START + index * BH_PORTAL_TABLE_PAGES * PAGE_BYTES};
}

static uint64_t *entry_at(const struct portal *portal, uint64_t page)
{
    return &portal->tables[page / BH_PORTAL_TABLE_PAGES][page % BH_PORTAL_TABLE_PAGES];
}

static uint64_t lent_entry(uint64_t address)
{
    return pte_user_page(address, BH_READ | BH_WRITE, true) | PTE_NS;
}

/* Linux is interrupted once, however often this is called, until it has taken the news. */
static void tell_linux(struct portal *portal)
{
    if (!(__atomic_fetch_or(&portals.news, BIT(portal->number), __ATOMIC_RELEASE) &
          BIT(portal->number)))
        signal_raise(&portals.rung);
}

void portal_ring(struct portal *portal, bool own_bell)
{
    if (own_bell)
        beacon_raise(&portal->woken);
    else
        tell_linux(portal);
}

/* The translations go first: Linux may use its pages again as soon as the ticket is dead. */
static void close_portal(void *object)
{
    struct portal *portal = object;
    struct task *task = portal->holder;
    if (task->space) {
        for (uint32_t i = 0; i < portal->table_count; i++)
            space_unlink_table(task->space, table_address(i));
        arch_forget_space(portal->asid);
    }
    {
        HOLD(&portal->lock);
        portal->holder = NULL;
        beacon_raise(&portal->woken); /* or another thread could sleep on it for ever */
    }
    for (uint32_t i = 0; i < portal->table_count; i++)
        page_free_as_is(task->account, portal->tables[i]);
    page_free(task->account, portal->blank);
    task->portal = NULL;
    __atomic_store_n(&portal->is_taken, false, __ATOMIC_RELEASE);
    tell_linux(portal);
}

static struct portal *take_one(uint8_t program)
{
    /* At most BH_MAX_PARTITION_ENCLAVES. */
    for (uint32_t i = 0; i < rules->programs[program].instances; i++) {
        struct portal *portal = portals.all[portals.first[program] + i];
        if (!__atomic_exchange_n(&portal->is_taken, true, __ATOMIC_ACQUIRE))
            return portal;
    }
    return NULL;
}

static void begin(struct portal *portal, struct task *task, void *blank)
{
    HOLD(&portal->lock);
    task->portal = portal;
    portal->holder = task;
    portal->blank = blank;
    portal->asid = task->space->asid;
    portal->ticket += BH_MAX_PORTALS;
    portal->table_count = portal->lent_pages = 0;
    portal->is_gone = false;
}

int portal_open(struct task *task)
{
    if (!rules->programs[task->program].shared_pages)
        return BH_E_DENIED;
    if (task->portal)
        return BH_E_LIMIT;
    void *blank = page_alloc(task->account);
    if (!blank)
        return BH_E_QUOTA;
    struct portal *portal = take_one(task->program);
    if (!portal) { /* Other instances have closed behind the search, and opened ahead of it. */
        page_free(task->account, blank);
        return BH_E_BUSY;
    }
    begin(portal, task, blank);
    int handle = handle_open(task, (struct handle){.kind = HANDLE_PORTAL,
                                                   .object = portal,
                                                   .release = close_portal,
                                                   .beacon = &portal->woken});
    if (handle < 0)
        close_portal(portal);
    else
        tell_linux(portal);
    return handle;
}

int portal_grow(struct portal *portal)
{
    struct task *task = portal->holder;
    if (room_pages(portal) == most_pages(portal))
        return BH_E_LIMIT;
    uint64_t *table = page_alloc(task->account);
    if (!table)
        return BH_E_QUOTA;
    uint32_t present = portal->channel ? most_pages(portal) : 0; /* BH_MAX_CHANNEL_PAGES at most */
    for (uint32_t i = 0; i < present; i++)
        table[i] = lent_entry(arch_physical(portal->channel) + i * PAGE_BYTES);
    int status = space_link_table(task->space, table_address(portal->table_count), table);
    if (status < 0) {
        page_free(task->account, table);
        return status;
    }
    HOLD(&portal->lock);
    portal->tables[portal->table_count++] = table;
    portal->lent_pages += present;
    return (int)room_pages(portal);
}

int portal_lent(struct portal *portal)
{
    HOLD(&portal->lock);
    return portal->is_gone ? BH_E_GONE : (int)portal->lent_pages;
}

int portals_take_news(const struct task *linux_task, user_addr bits)
{
    signal_set_doorbell(&portals.rung, linux_task->thread);
    uint64_t news = __atomic_exchange_n(&portals.news, 0, __ATOMIC_ACQUIRE);
    int status = task_write(linux_task, bits, &news, sizeof news);
    if (status < 0)
        __atomic_fetch_or(&portals.news, news, __ATOMIC_RELAXED);
    return status;
}

int portal_describe(const struct task *linux_task, uint64_t number, user_addr info)
{
    if (number >= portals.count)
        return BH_E_NOT_FOUND;
    struct portal *portal = portals.all[number];
    HOLD(&portal->lock);
    if (!portal->holder)
        return BH_E_GONE;
    struct bh_portal_info said = {.ticket = portal->ticket,
                                  .most_pages = most_pages(portal),
                                  .room_pages = room_pages(portal),
                                  .lent_pages = portal->lent_pages,
                                  .is_left = portal->is_gone};
    if (portal->holder->tenant)
        said.tenant = portal->holder->tenant->number + 1;
    memcpy(said.program, rules->programs[portal->program].name, sizeof said.program);
    return task_write(linux_task, info, &said, sizeof said);
}

static struct portal *portal_of(uint64_t ticket)
{
    return portals.all[ticket % BH_MAX_PORTALS];
}

static bool is_current(const struct portal *portal, uint64_t ticket)
{
    return portal->holder && portal->ticket == ticket;
}

int portal_lend(const struct task *linux_task, uint64_t ticket, uint64_t address, uint64_t pages)
{
    struct portal *portal = portal_of(ticket);
    if (!portal || !pages || pages > BH_PORTAL_STEP_PAGES)
        return BH_E_INVALID;
    if (address % PAGE_BYTES || !linux_memory(address, pages * PAGE_BYTES))
        return BH_E_ADDRESS;
    if (portal->channel)
        return BH_E_DENIED;
    HOLD(&portal->lock);
    if (!is_current(portal, ticket))
        return BH_E_GONE;
    if (portal->is_gone || pages > room_pages(portal) - portal->lent_pages)
        return BH_E_QUOTA;
    for (uint64_t i = 0; i < pages; i++)
        pte_store(entry_at(portal, portal->lent_pages++), lent_entry(address + i * PAGE_BYTES));
    trace(linux_task->partition, linux_task->program, BH_EVENT_LEND, portal->program, pages,
          address);
    return (int)portal->lent_pages;
}

int portal_wake(uint64_t ticket, bool leaves)
{
    struct portal *portal = portal_of(ticket);
    if (!portal)
        return BH_E_INVALID;
    if (portal->channel)
        return BH_E_DENIED;
    HOLD(&portal->lock);
    if (!is_current(portal, ticket))
        return BH_E_GONE;
    portal->is_gone |= leaves;
    beacon_raise(&portal->woken);
    return BH_OK;
}

/* Entry by entry, as another core may be walking the table and must not see half of one. */
static void revoke(const struct portal *portal, uint64_t *table)
{
    for (uint64_t *entry = table; entry < table + BH_PORTAL_TABLE_PAGES; entry++)
        __atomic_store_n(entry, 0, __ATOMIC_RELAXED);
    arch_table_barrier();
    arch_forget_space(portal->asid);
}

/* One that is opened after its first step holds nothing of Linux's, and is left for the new one. */
bool portals_revoke_step(uint32_t step)
{
    if (step / TABLES >= portals.count)
        return false;
    struct portal *portal = portals.all[step / TABLES];
    if (portal->channel)
        return true;
    HOLD(&portal->lock);
    if (portal->holder && step % TABLES == 0) {
        portal->is_gone = true;
        beacon_raise(&portal->woken);
    }
    if (portal->holder && step % TABLES * BH_PORTAL_TABLE_PAGES < portal->lent_pages)
        revoke(portal, portal->tables[step % TABLES]);
    return true;
}

/* Another thread may have come first. */
static bool mend(struct portal *portal, uint64_t page)
{
    HOLD(&portal->lock);
    if (page >= portal->lent_pages)
        return false;
    if (!pte_valid(*entry_at(portal, page)))
        pte_store(entry_at(portal, page),
                  pte_user_page(arch_physical(portal->blank), BH_READ | BH_WRITE, true));
    return true;
}

bool portal_mend(struct task *task, user_addr address)
{
    HOLD(&task->lock);
    return task->portal && task->kind != TASK_GUEST &&
           mend(task->portal, (address.value - START) / PAGE_BYTES);
}
