#include "audit.h"

#include "donations.h"
#include "fuzz.h"
#include "kernel/core/call.h"
#include "kernel/core/page.h"
#include "kernel/core/share.h"
#include "kernel/core/topic.h"
#include "pte.h"

enum { MAX_PORTS = 64, MAX_PAGES = 512 };

struct use {
    uint32_t secure, fenced;
};

static struct use at_boot[ALL_PARTITIONS];

/* The name by which each port was last opened. */
static struct opened {
    const struct port *port;
    struct name name;
} opened[MAX_PORTS];

static struct use use_of(unsigned id)
{
    return (struct use){partitions[id].account.secure.used, partitions[id].account.fenced.used};
}

void audit_begin(void)
{
    memset(opened, 0, sizeof opened);
    for (unsigned id = 0; id < table->partition_count; id++)
        at_boot[id] = use_of(id);
}

/* Found the slow way. */
static unsigned rule_for(const struct name *name)
{
    unsigned best = CATCH_ALL;
    for (unsigned id = 0; id < ALL_TOPICS; id++) {
        const char *text = table->topics[id].name;
        if (id < TOPICS && name_is(name, text))
            return id;
        if (id >= TOPICS && strncmp(name->text, text, strlen(text)) == 0 &&
            strlen(text) > strlen(table->topics[best].name))
            best = id;
    }
    return best;
}

static void audit_opening(const struct port *port, const struct name *name, uint64_t role)
{
    REQUIRE(port->info.topic == rule_for(name) &&
                topic_roles(&table->topics[port->info.topic], port->partition) & role,
            "a name opens only as its own rule allows");
    opened[port->info.port] = (struct opened){port, *name};
    for (const struct opened *other = opened; other < opened + MAX_PORTS; other++)
        REQUIRE(!other->port || !other->port->topic ||
                    (other->port->topic == port->topic) == name_is(name, other->name.text),
                "a name stands for one topic");
}

static void audit_portal_page(const struct task *task, uint64_t page, bool linux_is_new,
                              uint64_t *blank)
{
    uint64_t address = PORTAL_START + page * PAGE_BYTES, entry = translation(task, address);
    /* Beyond the room that it has made, the addresses are free for pages of its own. */
    if (!pte_valid(entry) || space_resolve(task->space, (user_addr){address}, BH_READ)) {
        REQUIRE(!(entry & PTE_NS && pte_borrowed(entry)), "no call can reach into a portal");
        return;
    }
    REQUIRE(page < PORTAL_PAGES && entry & PTE_UXN, "a portal is data, of the rules' size");
    if (entry & PTE_NS) {
        REQUIRE(linux_memory(pte_address(entry), PAGE_BYTES), "only Linux's own pages are lent");
        REQUIRE(!linux_is_new, "a new Linux has all its memory to itself");
        return;
    }
    /* Nothing here writes to a portal, and ASan would report a page that is free. */
    REQUIRE(*blank ? entry == *blank : is_all(arch_virtual(pte_address(entry)), 0, PAGE_BYTES),
            "a portal's one secure page is blank");
    *blank = entry;
}

void audit_portal(const struct task *task, bool linux_is_new)
{
    uint64_t blank = 0;
    for (uint64_t page = 0; page <= PORTAL_PAGES; page++)
        audit_portal_page(task, page, linux_is_new, &blank);
}

int64_t audit_call(struct thread *caller, unsigned number, const uint64_t *arguments)
{
    struct task *task = caller->task;
    struct use before[ALL_PARTITIONS] = {0};
    for (unsigned id = 0; id < table->partition_count; id++)
        before[id] = use_of(id);
    struct name name;
    bool opens = number == BH_CALL_TOPIC_OPEN && !task->ending &&
                 task_read(task, &name, (user_addr){arguments[0]}, sizeof name) == BH_OK;

    struct bh_tenant_request asked = {0};
    if (number == BH_CALL_TENANT_LOAD)
        task_read(task, &asked, (user_addr){arguments[0]}, sizeof asked);
    bool is_guest = task->kind == TASK_GUEST;

    if (number == BH_CALL_CLOSE && !is_guest && handle_object(task, arguments[0], HANDLE_PORTAL))
        audit_portal(task, false);

    int64_t result = call_dispatch(caller, number, arguments);
    arch_set_result(&caller->context, result);

    REQUIRE(!is_guest || result < 0, "a guest can make no call");
    bool admits = task == linux_task && number == BH_CALL_TENANT_LOAD && result >= 0;
    if (admits)
        donations_audit_admission(&asked, (uint64_t)result);
    if (task == linux_task && number == BH_CALL_TENANT_UNLOAD)
        donations_audit_unloading(arguments[0], result);
    if (result >= 0)
        donations_audit(task);

    for (unsigned id = 0; id < table->partition_count; id++) {
        const struct bh_partition_rule *rule = &table->partitions[id];
        struct use now = use_of(id);
        REQUIRE(now.secure <= rule->quota_pages && now.fenced <= rule->fenced_pages,
                "no quota is exceeded");
        REQUIRE((now.secure <= before[id].secure && now.fenced <= before[id].fenced) ||
                    id == task->partition->id || (task->kind == TASK_LOADER && result == BH_OK) ||
                    (admits && id == HOSTING),
                "only a finished load or a tenant's admission charges another partition");
    }
    REQUIRE(task->kind != TASK_ENCLAVE ||
                task->thread_count <= table->programs[task->program].threads,
            "an enclave has no more threads than its rule");
    if (opens && result >= 0)
        audit_opening(handle_object(task, (uint64_t)result, HANDLE_TOPIC), &name, arguments[1]);
    return result;
}

static void audit_servers(unsigned id)
{
    for (unsigned core = 0; core < CORES; core++) {
        const struct server *server = server_on(&partitions[id], core);
        REQUIRE(server->kept.budget_ticks == server->budget_ticks, "every budget comes back");
        REQUIRE(id == LINUX || (list_empty(&server->timers) && !server->ready_levels),
                "no thread or timer outlives its enclave");
    }
}

static void audit_patterns(struct task *task)
{
    uint64_t info = (task == linux_task ? linux_page(0) : SCRATCH) + BH_NAME_BYTES;
    for (unsigned id = LOGS; id < ALL_TOPICS; id++) {
        const struct bh_topic_rule *rule = &table->topics[id];
        unsigned roles = topic_roles(rule, task->partition), count = 0;
        for (int result = 0; roles && result >= 0; count += result >= 0) {
            char text[2 * BH_NAME_BYTES];
            snprintf(text, sizeof text, "%s%u-%u", rule->name, task->partition->id, count);
            result = CALL(task, TOPIC_OPEN, put_name(task, text), roles & -roles, info);
        }
        REQUIRE(count == rule->most_open[task->partition->id], "every spare topic comes back");
    }
}

/* A page that is lost stops the kernel. One that is listed twice loses its first mark. */
static void audit_free_lists(void)
{
    uint8_t *pages[MAX_PAGES];
    size_t count = 0;
    for (unsigned id = 0; id < table->partition_count; id++) {
        struct account *account = &partitions[id].account;
        while ((pages[count] = page_alloc(account)) || (pages[count] = page_alloc_fenced(account)))
            count++;
    }
    for (size_t i = 0; i < count; i++)
        REQUIRE(pages[i][0]++ == 0, "a page is free only once");
}

void audit_end(void)
{
    for (unsigned id = 0; id < table->partition_count; id++) {
        audit_servers(id);
        REQUIRE(use_of(id).secure == at_boot[id].secure && use_of(id).fenced == at_boot[id].fenced,
                "every quota comes back");
    }
    for (unsigned portal = 0; portal < PORTALS + (table->tenancy.count ? TENANTS + 1 : 0); portal++)
        REQUIRE(CALL(linux_task, PORTAL_INFO, portal, linux_page(0)) == BH_E_GONE,
                "no portal outlives its enclave");
    image_share = share_pages(1, SHARED_PAGES);
    audit_patterns(start(PILOT));
    audit_patterns(start(SURVEY));
    audit_patterns(linux_task);
    audit_free_lists();
}
