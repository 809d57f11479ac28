#include "donations.h"

#include "fuzz.h"
#include "kernel/core/page.h"
#include "kernel/core/tenant.h"
#include "pte.h"

enum { ENTRIES = 512, INDEX_BITS = 9 };

/* By the tenant's number. With no pages it is vacant. */
static struct bh_tenant_request donations[TENANTS];

void donations_begin(void)
{
    memset(donations, 0, sizeof donations);
}

static bool holds(const struct bh_tenant_request *donation, uint64_t address)
{
    return address - donation->address < donation->pages * PAGE_BYTES;
}

static bool is_donated(uint64_t address)
{
    for (unsigned number = 0; number < TENANTS; number++)
        if (holds(&donations[number], address))
            return true;
    return false;
}

void donations_audit_admission(const struct bh_tenant_request *asked, uint64_t number)
{
    REQUIRE(number < TENANTS && !donations[number].pages, "a number stands for one tenant");
    REQUIRE(asked->pages - 1 < MOST_DONATED && asked->address % PAGE_BYTES == 0,
            "a donation is whole pages, as many as the rules allow");
    for (uint64_t page = 0; page < asked->pages; page++) {
        uint64_t address = asked->address + page * PAGE_BYTES;
        REQUIRE(window_has(address), "a donation lies in the window");
        REQUIRE(!is_donated(address), "a page is donated to one tenant");
    }
    for (const struct bh_tenant_request *other = donations; other < donations + TENANTS; other++)
        REQUIRE(!other->pages || memcmp(other->key, asked->key, BH_KEY_BYTES) != 0,
                "a developer has one tenant");
    donations[number] = *asked;
}

void donations_audit_unloading(uint64_t number, int64_t result)
{
    if (result == 0)
        donations[number].pages = 0;
}

static void audit_page(const struct task *task, bool is_guests, uint64_t address, uint64_t entry)
{
    uint64_t target = pte_address(entry);
    REQUIRE(entry & PTE_UXN || !(pte_writable(entry) || entry & PTE_NS),
            "code is secure, and never writable");
    if (window_has(target))
        REQUIRE(holds(&donations[task->tenant->number], target) && entry & PTE_NS &&
                    pte_borrowed(entry),
                "a tenant maps only its own donation");
    else if (pte_borrowed(entry))
        REQUIRE(!is_guests && !pte_writable(entry) &&
                    entry == (translation(zygote, address) | PTE_BORROWED),
                "tenants share only what the zygote cannot write");
}

/* Returns how many pages it owns, itself included. Portals have an audit of their own. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as a space has levels
static uint32_t audit_table(const struct task *task, bool is_guests, const uint64_t *entries,
                            unsigned level, uint64_t first)
{
    uint32_t pages = 1;
    for (uint64_t index = 0; index < ENTRIES; index++) {
        uint64_t entry = entries[index], place = first << INDEX_BITS | index;
        if (!pte_valid(entry))
            continue;
        if (level == SPACE_LEVELS - 1) {
            audit_page(task, is_guests, place * PAGE_BYTES, entry);
            pages += !pte_borrowed(entry);
        } else if (pte_borrowed(entry)) {
            REQUIRE(!is_guests, "a guest has no portal");
        } else {
            pages +=
                audit_table(task, is_guests, arch_virtual(pte_address(entry)), level + 1, place);
        }
    }
    return pages;
}

static void audit_spaces(const struct task *task)
{
    struct space *const *spaces = task->tenant->spaces;
    for (unsigned guest = 0; guest <= BH_TENANT_GUESTS; guest++) {
        const struct space *space = spaces[guest];
        if (!space || space->table[0])
            continue;
        REQUIRE(space->payer == task->account &&
                    space->pages == audit_table(task, guest, space->root, 0, 0),
                "a tenant pays for each page of its spaces");
    }
}

void donations_audit(const struct task *caller)
{
    if (!table->tenancy.count)
        return;
    for (uint64_t page = 0; caller == linux_task && page < WINDOW_PAGES; page++)
        REQUIRE(!window_is_fenced(window_page(page)) || is_donated(window_page(page)),
                "Linux has every page that no tenant has");
    if (caller->tenant)
        audit_spaces(caller);
}

void donations_audit_restart(void)
{
    REQUIRE(!window_fenced_pages(), "a new Linux has the whole window");
    donations_begin();
}
