#include "tenancy.h"

#include "kernel/core/upcall.h"

enum { MOST_UNLOAD_TICKS = 4 * PERIOD };

struct task *zygote;

static struct bh_program_rule *zygote_rule(void)
{
    return &table->programs[table->tenancy.program];
}

void add_tenancy(unsigned program)
{
    table->tenancy = (struct bh_tenancy_rule){
        TENANTS, program, TENANT_TICKS, TENANT_PAGES, MOST_DONATED, WINDOW_PAGES, LEASE, "device"};
    zygote_rule()->instances = TENANTS + 1;
    zygote_rule()->threads = 1;
    zygote_rule()->shared_pages = SHARED_PAGES;
    table->partitions[zygote_rule()->partition].devices = BIT(TRUSTED);
}

static struct task *newest_instance(void)
{
    const struct bh_program_rule *rule = zygote_rule();
    struct server *server = server_on(&partitions[rule->partition], rule->core);
    return thread_of(CONTAINER_OF(server->ready[rule->priority + 1].previous, struct runner, link))
        ->task;
}

void start_zygote(void)
{
    zygote_rule()->starters = BIT(LINUX);
    zygote = start(table->tenancy.program);
    zygote_rule()->starters = 0;
    for (uint64_t at = CODE; at < DATA + DATA_PAGES * PAGE_BYTES; at += PAGE_BYTES) {
        assert_int_equal(CALL(zygote, MAP, at, READ_WRITE), BH_OK);
        *(uint64_t *)view(zygote, at) = at;
    }
    assert_int_equal(CALL(zygote, PROTECT, CODE, BH_READ | BH_EXECUTE), BH_OK);
    assert_int_equal(CALL(zygote, PROTECT, CONSTANTS, BH_READ), BH_OK);
}

void boot_tenancy(void)
{
    if (!table->tenancy.count)
        add_tenancy(SURVEY);
    boot();
    start_zygote();
    assert_int_equal(CALL(zygote, FREEZE, CLONE_ENTRY), BH_OK);
}

uint64_t window_page(uint64_t page)
{
    return linux_page(LINUX_PAGES + page);
}

int ask_for_tenant(uint8_t developer, uint64_t address, uint64_t pages)
{
    struct bh_tenant_request request = {{[BH_KEY_BYTES - 1] = developer}, address, pages};
    return CALL(linux_task, TENANT_LOAD, put(linux_task, &request, sizeof request));
}

int clone_pages(struct task *loader)
{
    int status = BH_OK;
    for (uint64_t at = CODE; status >= 0; at += PAGE_BYTES)
        while ((status = CALL(loader, LOAD_CLONE, at)) == BH_E_BUSY)
            ;
    return status == BH_E_EMPTY ? BH_OK : status;
}

int clone_zygote(struct task *loader)
{
    int status = clone_pages(loader);
    if (status == BH_OK)
        status = give_page(loader, SCRATCH, READ_WRITE);
    return status < 0 ? status : CALL(loader, LOAD_FINISH, 0);
}

struct task *new_tenant(uint8_t developer)
{
    uint64_t address = window_page((uint64_t)developer * MOST_DONATED % WINDOW_PAGES);
    assert_in_range(ask_for_tenant(developer, address, MOST_DONATED), 0, TENANTS - 1);
    struct task *loader = loader_in(LINUX);
    assert_int_equal(clone_zygote(loader), BH_OK);
    end(loader, BH_OK);
    return newest_instance();
}

void unload(uint64_t number)
{
    uint64_t deadline_ticks = host.now_ticks + MOST_UNLOAD_TICKS;
    for (int left; (left = CALL(linux_task, TENANT_UNLOAD, number));) {
        assert_true(left > 0 || (left == BH_E_BUSY && host.now_ticks < deadline_ticks));
        if (left == BH_E_BUSY)
            run_until(host.now_ticks + MS / 10);
    }
}

bool enter_guest(struct task *tenant, uint64_t guest)
{
    assert_int_equal(CALL(tenant, SET_HANDLER, HANDLER, TRAP_FRAME), BH_OK);
    *(struct bh_trap_frame *)view(tenant, TRAP_FRAME) =
        (struct bh_trap_frame){.pc = BH_PROGRAM_START, .syndrome = guest};
    return upcall_resume(tenant->thread);
}
