#include "kernel/core/space.h"

#include "abi/tenant.h"
#include "kernel/core/page.h"
#include "pte.h"

enum { ENTRIES = 512, INDEX_BITS = 9, PAGE_BITS = 12, DESTROY_STEP_ENTRIES = 128 };

/* Each enclave may have a loader at work with a second space in hand. So may Linux and boot. */
enum { ENCLAVE_ASIDS = BH_MAX_PARTITIONS * (3 * BH_MAX_PARTITION_ENCLAVES + 4), ASIDS = 1088 };
_Static_assert(ASIDS > ENCLAVE_ASIDS + BH_MAX_TENANTS * BH_TENANT_GUESTS, "none runs out");

static struct {
    struct lock lock;
    uint64_t used[ASIDS / 64];
} asids;

void spaces_init(void)
{
    memset(&asids, 0, sizeof asids);
    asids.lock.rank = RANK_PAGES;
    asids.used[0] = 1; /* 0 stands for no space */
}

static uint16_t asid_take(void)
{
    HOLD(&asids.lock);
    for (unsigned word = 0; word < ARRAY_COUNT(asids.used); word++) {
        if (~asids.used[word]) {
            unsigned bit = (unsigned)__builtin_ctzll(~asids.used[word]);
            asids.used[word] |= BIT(bit);
            return (uint16_t)(word * 64 + bit);
        }
    }
    panic("out of address-space identifiers");
}

static void asid_return(uint16_t asid)
{
    HOLD(&asids.lock);
    asids.used[asid / 64] &= ~BIT(asid % 64);
}

static void *own_page(struct space *space)
{
    void *page = page_alloc(space->payer);
    space->pages += page != NULL;
    return page;
}

static void release_page(struct space *space, void *page)
{
    page_free(space->payer, page);
    space->pages--;
}

static void *target_of(uint64_t entry)
{
    return arch_virtual(pte_address(entry));
}

struct space *space_create(struct account *payer)
{
    struct space *space = slab_alloc(payer, sizeof *space);
    if (!space)
        return NULL;
    space->payer = payer;
    space->root = own_page(space);
    if (!space->root) {
        slab_free(space);
        return NULL;
    }
    space->asid = asid_take();
    return space;
}

static unsigned index_at(user_addr address, unsigned level)
{
    return (address.value >> (PAGE_BITS + INDEX_BITS * (SPACE_LEVELS - 1 - level))) % ENTRIES;
}

/* NULL unless a page is mapped there. */
static uint64_t *find_entry(const struct space *space, user_addr address)
{
    if (address.value >> SPACE_ADDRESS_BITS)
        return NULL;
    uint64_t *entry = &space->root[index_at(address, 0)];
    for (unsigned level = 1; level < SPACE_LEVELS; level++) {
        if (!pte_valid(*entry) || pte_borrowed(*entry))
            return NULL;
        entry = (uint64_t *)target_of(*entry) + index_at(address, level);
    }
    return pte_valid(*entry) ? entry : NULL;
}

/* NULL unless the space owns a page that starts there. */
static uint64_t *find_own_entry(const struct space *space, user_addr address)
{
    uint64_t *entry = find_entry(space, address);
    return entry && !pte_borrowed(*entry) && address.value % PAGE_BYTES == 0 ? entry : NULL;
}

static bool is_allowed(uint64_t access)
{
    return access == BH_READ || access == (BH_READ | BH_WRITE) || access == (BH_READ | BH_EXECUTE);
}

/* Makes the tables down to an entry of the last of those levels. BH_OK only if it is empty. */
static int descend(struct space *space, user_addr address, unsigned levels, uint64_t **found)
{
    uint64_t *entry = &space->root[index_at(address, 0)];
    for (unsigned level = 1; level < levels; level++) {
        if (pte_borrowed(*entry))
            return BH_E_ADDRESS;
        if (!pte_valid(*entry)) {
            void *table = own_page(space);
            if (!table)
                return BH_E_QUOTA;
            pte_store(entry, pte_table(arch_physical(table)));
        }
        entry = (uint64_t *)target_of(*entry) + index_at(address, level);
    }
    *found = entry;
    return pte_valid(*entry) ? BH_E_ADDRESS : BH_OK;
}

static int prepare_entry(struct space *space, user_addr address, uint64_t access, uint64_t **found)
{
    if (!is_allowed(access))
        return BH_E_INVALID;
    if (address.value % PAGE_BYTES || !address.value || address.value >> SPACE_ADDRESS_BITS)
        return BH_E_ADDRESS;
    return descend(space, address, SPACE_LEVELS, found);
}

int space_link_table(struct space *space, user_addr address, const uint64_t *table)
{
    uint64_t *entry;
    int status = descend(space, address, SPACE_LEVELS - 1, &entry);
    if (status == BH_OK)
        pte_store(entry, pte_table(arch_physical(table)) | PTE_BORROWED);
    return status;
}

void space_unlink_table(struct space *space, user_addr address)
{
    uint64_t *middle = target_of(space->root[index_at(address, 0)]);
    pte_store(&middle[index_at(address, 1)], 0);
}

static uint64_t own_entry(const void *page, uint64_t access)
{
    return pte_user_page(arch_physical(page), access, false) | (page_is_fenced(page) ? PTE_NS : 0);
}

static void install_own(uint64_t *entry, void *page, uint64_t access)
{
    if (access & BH_EXECUTE)
        arch_publish_code(page);
    pte_store(entry, own_entry(page, access));
}

int space_map_new(struct space *space, user_addr address, uint64_t access)
{
    bool must_be_secure = access & (BH_SECURE | BH_EXECUTE);
    access &= ~(uint64_t)BH_SECURE;
    uint64_t *entry;
    int status = prepare_entry(space, address, access, &entry);
    if (status < 0)
        return status;
    void *page = must_be_secure ? NULL : page_alloc_fenced(space->payer);
    if (page)
        space->pages++;
    else
        page = own_page(space);
    if (!page)
        return BH_E_QUOTA;
    install_own(entry, page, access);
    return BH_OK;
}

int space_map_borrowed(struct space *space, user_addr address, const void *page, uint64_t access)
{
    uint64_t *entry;
    int status = prepare_entry(space, address, access, &entry);
    if (status == BH_OK)
        pte_store(entry, pte_user_page(arch_physical(page), access, true));
    return status;
}

int space_map_donated(struct space *space, user_addr address, const void *page, uint64_t access)
{
    uint64_t *entry;
    int status = access & BH_EXECUTE ? BH_E_DENIED : prepare_entry(space, address, access, &entry);
    if (status == BH_OK)
        pte_store(entry, pte_user_page(arch_physical(page), access, true) | PTE_NS);
    return status;
}

int space_clone_page(const struct space *from, struct space *to, user_addr address, void *copy)
{
    uint64_t *original = find_own_entry(from, address), *entry;
    if (!original)
        return BH_E_EMPTY;
    if (!pte_writable(*original)) {
        int status = prepare_entry(to, address, BH_READ, &entry);
        if (status == BH_OK)
            pte_store(entry, *original | PTE_BORROWED);
        return status;
    }
    int status = copy ? space_map_donated(to, address, copy, BH_READ | BH_WRITE) : BH_E_QUOTA;
    if (status < 0)
        return status;
    memcpy(copy, target_of(*original), PAGE_BYTES);
    return 1;
}

static uint64_t withdraw(const struct space *space, uint64_t *entry, user_addr address)
{
    uint64_t old = *entry;
    pte_store(entry, 0);
    arch_forget_page(space->asid, address.value);
    return old;
}

int space_unmap(struct space *space, user_addr address)
{
    uint64_t *entry = find_entry(space, address);
    if (!entry || address.value % PAGE_BYTES)
        return BH_E_ADDRESS;
    uint64_t old = withdraw(space, entry, address);
    if (!pte_borrowed(old))
        release_page(space, target_of(old));
    return BH_OK;
}

int space_protect(struct space *space, user_addr address, uint64_t access)
{
    if (!is_allowed(access))
        return BH_E_INVALID;
    uint64_t *entry = find_own_entry(space, address);
    if (!entry)
        return BH_E_ADDRESS;
    void *page = target_of(*entry);
    if (access & BH_EXECUTE && page_is_fenced(page))
        return BH_E_DENIED;
    /* The page stays readable throughout, as a thread on another core may be using it. Writes have
     * to stop before it is published as code. */
    if (access & BH_EXECUTE && pte_writable(*entry)) {
        pte_store(entry, own_entry(page, BH_READ));
        arch_forget_page(space->asid, address.value);
    }
    install_own(entry, page, access);
    arch_forget_page(space->asid, address.value);
    return BH_OK;
}

int space_move(struct space *space, user_addr source, user_addr address)
{
    uint64_t *old = find_own_entry(space, source), *entry;
    int status = old ? prepare_entry(space, address, BH_READ, &entry) : BH_E_ADDRESS;
    if (status == BH_OK)
        pte_store(entry, withdraw(space, old, source));
    return status;
}

int space_give(struct space *from, user_addr source, struct space *to, user_addr address,
               uint64_t access)
{
    ASSERT(from->payer == to->payer);
    uint64_t *old = find_own_entry(from, source);
    if (!old)
        return BH_E_ADDRESS;
    uint64_t *entry;
    int status = prepare_entry(to, address, access, &entry);
    if (status < 0)
        return status;
    install_own(entry, target_of(withdraw(from, old, source)), access);
    from->pages--;
    to->pages++;
    return BH_OK;
}

struct space *space_hand_over(struct space *space, struct account *payer)
{
    struct space *moved = slab_alloc(payer, sizeof *moved);
    if (!moved)
        return NULL;
    if (!pages_recharge(space->payer, payer, space->pages)) {
        slab_free(moved);
        return NULL;
    }
    *moved = *space;
    moved->payer = payer;
    slab_free(space);
    return moved;
}

void *space_resolve(const struct space *space, user_addr address, enum bh_access access)
{
    const uint64_t *entry = find_entry(space, address);
    if (!entry || (access == BH_WRITE && !pte_writable(*entry)))
        return NULL;
    return (uint8_t *)target_of(*entry) + address.value % PAGE_BYTES;
}

/* Passes empty entries until it can free one page, children before their table. */
bool space_destroy_step(struct space *space)
{
    if (!space->table[0]) {
        arch_forget_space(space->asid);
        space->table[0] = space->root;
    }
    const uint64_t *table = space->table[space->depth];
    unsigned index = space->index[space->depth];
    unsigned end = (unsigned)min(ENTRIES, index + DESTROY_STEP_ENTRIES);
    while (index < end && (!pte_valid(table[index]) || pte_borrowed(table[index])))
        index++;
    space->index[space->depth] = (uint16_t)(index + (index < end));

    if (index < end && space->depth == SPACE_LEVELS - 1) {
        release_page(space, target_of(table[index]));
    } else if (index < end) {
        space->depth++;
        space->table[space->depth] = target_of(table[index]);
        space->index[space->depth] = 0;
    } else if (index == ENTRIES) {
        release_page(space, space->table[space->depth]);
        if (space->depth == 0) {
            ASSERT(space->pages == 0);
            asid_return(space->asid);
            slab_free(space);
            return true;
        }
        space->depth--;
    }
    return false;
}

bool space_destroy_some(struct space **space)
{
    if (!*space)
        return false;
    if (space_destroy_step(*space))
        *space = NULL;
    return true;
}
