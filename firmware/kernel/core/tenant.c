#include "kernel/core/tenant.h"

#include "abi/image.h"
#include "kernel/core/guest.h"
#include "kernel/core/page.h"
#include "kernel/core/trace.h"

_Static_assert(BH_KEY_BYTES == BH_NAME_BYTES, "a key is kept as a name");

static struct {
    struct tenant *all[BH_MAX_TENANTS];
    const struct space *zygote; /* NULL until it has frozen */
    uint64_t entry;
    uint32_t turn; /* in a restart of Linux */
} tenants;

static struct server *host_server(void)
{
    const struct bh_program_rule *rule = &rules->programs[rules->tenancy.program];
    return server_on(&partitions[rule->partition], rule->core);
}

void tenants_init(void)
{
    memset(&tenants, 0, sizeof tenants);
    ASSERT(rules->tenancy.count <= BH_MAX_TENANTS);
    for (uint32_t number = 0; number < rules->tenancy.count; number++) {
        /* With a second thread or a next job, one could put off its own end. */
        ASSERT(rules->programs[rules->tenancy.program].threads == 1 &&
               !rules->programs[rules->tenancy.program].period_us);
        struct partition *host = host_server()->partition;
        struct tenant *tenant = slab_alloc(&host->account, sizeof *tenant);
        if (!tenant)
            panic("a partition has too little memory for its tenants");
        tenant->lock.rank = RANK_CHANNEL;
        tenant->number = number;
        beacon_init(&tenant->device.beacon, host);
        tenants.all[number] = tenant;
    }
}

int tenant_freeze(struct thread *zygote, uint64_t entry)
{
    const struct task *task = zygote->task;
    if (!rules->tenancy.count || task->program != rules->tenancy.program || tenants.zygote)
        return BH_E_DENIED;
    thread_halt(zygote);
    tenants.entry = entry;
    __atomic_store_n(&tenants.zygote, task->space, __ATOMIC_RELEASE);
    return BH_OK;
}

static bool is_in_window(const struct bh_tenant_request *request)
{
    uint64_t offset = request->address - (board->linux_address + board->linux_bytes);
    uint64_t first = offset / PAGE_BYTES, window = rules->tenancy.window_pages;
    return offset % PAGE_BYTES == 0 && first < window && request->pages - 1 < window - first;
}

static bool overlaps(const struct tenant *tenant, const struct bh_tenant_request *request)
{
    return request->address < tenant->address + tenant->pages * PAGE_BYTES &&
           tenant->address < request->address + request->pages * PAGE_BYTES;
}

/* Unrolled, as comparing every tenant's is most of one of the kernel's longest steps. */
static bool has_key(const struct tenant *tenant, const uint8_t key[BH_KEY_BYTES])
{
    uint64_t differs = 0;
#pragma GCC unroll 4
    for (size_t at = 0; at < BH_KEY_BYTES; at += sizeof differs)
        differs |= name_word(tenant->key.text, at) ^ name_word((const char *)key, at);
    return !differs;
}

/* The number of a vacant record. */
static int check_request(const struct bh_tenant_request *request)
{
    if (!is_in_window(request))
        return BH_E_ADDRESS;
    if (request->pages > rules->tenancy.donated_pages)
        return BH_E_QUOTA;
    int vacant = BH_E_LIMIT;
    for (uint32_t number = rules->tenancy.count; number-- > 0;) {
        const struct tenant *other = tenants.all[number];
        if (!other->grant)
            vacant = (int)number;
        else if (overlaps(other, request))
            return BH_E_ADDRESS;
        else if (has_key(other, request->key))
            return BH_E_DENIED;
    }
    return vacant;
}

int tenant_admit(const struct task *linux_task, user_addr address, struct tenant **admitted)
{
    struct bh_tenant_request request;
    if (!__atomic_load_n(&tenants.zygote, __ATOMIC_ACQUIRE))
        return BH_E_BUSY;
    int status = task_read(linux_task, &request, address, sizeof request);
    int number = status < 0 ? status : check_request(&request);
    if (number < 0)
        return number;
    struct tenant *tenant = *admitted = tenants.all[number];
    struct bh_grant terms = {ticks_from_us(rules->tenancy.budget_us), rules->tenancy.quota_pages,
                             0};
    status = grant_make(NULL, host_server(), &terms, &tenant->grant);
    if (status < 0)
        return status;
    tenant->grant->account.wipes = true;
    memcpy(&tenant->key, request.key, sizeof request.key);
    tenant->address = request.address;
    tenant->pages = (uint32_t)request.pages;
    tenant->cloned_pages = 0;
    tenant->users = 1;
    trace(linux_partition(), BH_PROGRAM_LINUX, BH_EVENT_DONATE, tenant->number, request.pages,
          request.address);
    return number;
}

bool tenant_fence_step(struct tenant *tenant)
{
    uint32_t pages = (uint32_t)min(tenant->pages - tenant->fenced_pages, BH_FENCE_STEP_PAGES);
    if (pages)
        arch_fence_close(tenant->address + tenant->fenced_pages * PAGE_BYTES, pages);
    tenant->fenced_pages += pages;
    return pages;
}

int tenant_clone(struct tenant *tenant, struct space *space, user_addr address)
{
    void *copy = tenant_page(tenant, tenant->cloned_pages);
    int copied = space_clone_page(tenants.zygote, space, address, copy);
    tenant->cloned_pages += copied > 0;
    return copied;
}

int tenant_describe(const struct tenant *tenant, const struct task *loader, user_addr address)
{
    struct bh_tenant_birth birth = {
        .number = tenant->number, .pages = tenant->pages, .used_pages = tenant->cloned_pages};
    memcpy(birth.secret, rules->tenancy.device_key, sizeof birth.secret);
    memcpy(birth.key, &tenant->key, sizeof birth.key);
    return task_write(loader, address, &birth, sizeof birth);
}

static void detach(struct tenant *tenant)
{
    HOLD(&tenant->lock);
    tenant->task = NULL;
}

void tenant_start(struct tenant *tenant, struct task *task)
{
    allowance_advance(&host_server()->kept, &tenant->grant->allowance);
    __atomic_add_fetch(&tenant->users, 1, __ATOMIC_RELAXED);
    task->tenant = tenant;
    tenant->spaces[0] = task->space;
    arch_context_init(&task->thread->context, tenants.entry, BH_SEED_START, 0);
    HOLD(&tenant->lock); /* or Linux could start it, and end it, ahead of this */
    tenant->task = task;
    thread_start(task->thread);
}

bool tenant_end_step(struct task *task)
{
    struct tenant *tenant = task->tenant;
    if (tenant->spaces[0]) {
        guest_leave(task);
        tenant->spaces[0] = NULL;
        detach(tenant);
        device_forget(&tenant->device, task->account);
        return true;
    }
    for (unsigned guest = 1; guest <= BH_TENANT_GUESTS; guest++)
        if (space_destroy_some(&tenant->spaces[guest]))
            return true;
    return false;
}

void tenant_release(struct tenant *tenant)
{
    __atomic_sub_fetch(&tenant->users, 1, __ATOMIC_RELEASE);
}

static struct tenant *taken(uint64_t number)
{
    return number < rules->tenancy.count && tenants.all[number]->grant ? tenants.all[number] : NULL;
}

static void disturb(struct tenant *tenant, bool ends)
{
    HOLD(&tenant->lock);
    if (!tenant->task)
        return;
    if (ends)
        __atomic_store_n(&tenant->task->ending, true, __ATOMIC_RELAXED);
    thread_interrupt(tenant->task->thread);
}

static int no_such_tenant(void)
{
    return rules->tenancy.count ? BH_E_NOT_FOUND : BH_E_DENIED;
}

int tenant_interrupt(uint64_t number)
{
    struct tenant *tenant = taken(number);
    if (tenant)
        disturb(tenant, false);
    return tenant ? BH_OK : no_such_tenant();
}

int tenant_unload(uint64_t number)
{
    struct tenant *tenant = taken(number);
    if (!tenant)
        return no_such_tenant();
    if (__atomic_load_n(&tenant->users, __ATOMIC_ACQUIRE)) {
        disturb(tenant, true);
        return BH_E_BUSY;
    }
    for (unsigned step = 0; step < BH_WIPE_STEP_PAGES && tenant->fenced_pages; step++) {
        void *page = tenant_page(tenant, --tenant->fenced_pages);
        arch_zero_page(page);
        arch_publish_code(page); /* Linux could read past the caches. */
        arch_fence_open(arch_physical(page));
    }
    if (tenant->fenced_pages)
        return (int)tenant->fenced_pages;
    grant_release(tenant->grant);
    tenant->grant = NULL;
    trace(linux_partition(), BH_PROGRAM_LINUX, BH_EVENT_RETURN, tenant->number, tenant->pages,
          tenant->address);
    return 0;
}

/* By turns, so that they all end at once, each on its own budget. */
bool tenants_unload_step(void)
{
    for (uint32_t tried = 0; tried < rules->tenancy.count; tried++) {
        tenants.turn = (tenants.turn + 1) % rules->tenancy.count;
        if (taken(tenants.turn)) {
            tenant_unload(tenants.turn);
            return true;
        }
    }
    return false;
}
