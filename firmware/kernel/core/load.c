#include "kernel/core/load.h"

#include "abi/image.h"
#include "kernel/core/channel.h"
#include "kernel/core/share.h"
#include "kernel/core/tenant.h"
#include "kernel/core/trace.h"

/* Whoever was allowed to start it once. */
#define STARTER_RESTART UINT32_MAX

struct load {
    struct task *requester; /* NULL at boot, or once it has died */
    uint32_t starter;       /* the bit that a program's rule must have */
    struct share *share;    /* the image is here, or else at `stored` */
    const uint8_t *stored;
    uint64_t bytes;
    struct grant *grant;     /* on which the new enclave is to live */
    struct tenant *tenant;   /* that it is to be, in place of an image */
    struct channel *channel; /* whose client it is to be, once admitted */
    bool is_done; /* the client has started, and its pages are no longer the loader's to write */
    int program;  /* once admitted */
    struct space *space; /* the new enclave's, until it starts */
};

static struct {
    struct lock lock; /* also guards the link between a load and its requester */
    uint32_t instances[BH_MAX_PROGRAMS];
    uint32_t restarts[BH_MAX_PROGRAMS];
    uint64_t seeds[BH_MAX_PROGRAMS];
    uint32_t loaders[BH_MAX_PARTITIONS];
    uint32_t next_at_boot[BH_MAX_PARTITIONS];
} programs;

static const uint8_t *in_table(uint32_t offset)
{
    return (const uint8_t *)rules + offset;
}

/* Every loader runs the same read-only pages. */
int load_map_code(struct task *loader, uint64_t offset)
{
    if (offset >= rules->loader_bytes)
        return BH_E_SIZE;
    return space_map_borrowed(loader->space, (user_addr){BH_PROGRAM_START + offset},
                              in_table(rules->loader_offset) + offset, BH_READ | BH_EXECUTE);
}

static void let_go(const struct load *load)
{
    if (load->share)
        share_release(load->share);
    grant_release(load->grant);
    if (load->tenant)
        tenant_release(load->tenant);
}

/* Takes over the request's share and grant. BH_OK means that a result will be reported. */
static int begin(struct server *server, struct load request)
{
    struct grant *grant = request.requester ? request.requester->grant : NULL;
    /* Linux's core is background work itself, and would never leave a loader below it any time. */
    uint8_t level = server->partition == linux_partition();
    struct load *load = slab_alloc(grant_account(grant, server), sizeof *load);
    struct task *loader =
        load ? task_create(TASK_LOADER, server, grant, BH_PROGRAM_LOADER, level) : NULL;
    if (!loader) {
        if (load)
            slab_free(load);
        let_go(&request);
        return BH_E_QUOTA;
    }
    *load = request;
    load->program = BH_E_NOT_FOUND;
    loader->load = load;
    {
        HOLD(&programs.lock);
        programs.loaders[loader->partition->id]++;
        if (request.requester)
            request.requester->load = load;
    }
    arch_context_init(&loader->thread->context, BH_PROGRAM_START, 0, request.bytes);
    thread_hand_to_kernel(loader->thread, THREAD_PREPARING);
    return BH_OK;
}

/* It maps the rest of itself, so that this step stays short. */
void load_prepare(struct task *loader)
{
    loader->space = space_create(loader->account);
    loader->exit_status = loader->space ? load_map_code(loader, 0) : BH_E_QUOTA;
    if (loader->exit_status < 0)
        thread_hand_to_kernel(loader->thread, THREAD_DYING);
    else
        thread_start(loader->thread);
}

static struct load stored_image(const struct bh_program_rule *rule, struct task *requester,
                                uint32_t starter)
{
    return (struct load){.requester = requester,
                         .starter = starter,
                         .stored = in_table(rule->image_offset),
                         .bytes = rule->image_bytes};
}

/* A loader outlives its requester, and holds address-space identifiers that no quota counts. */
static bool has_most_loaders(const struct partition *partition)
{
    HOLD(&programs.lock);
    return programs.loaders[partition->id] >= BH_MAX_PARTITION_ENCLAVES;
}

/* For the kernel's own requests, at the program's own partition's cost. */
static bool begin_unasked(uint32_t program, uint32_t starter)
{
    const struct bh_program_rule *rule = &rules->programs[program];
    struct partition *partition = &partitions[rule->partition];
    int status = has_most_loaders(partition)
                     ? BH_E_LIMIT
                     : begin(server_on(partition, rule->core), stored_image(rule, NULL, starter));
    if (status < 0)
        trace(partition, (uint8_t)program, BH_EVENT_LOAD, (uint32_t)status, rule->image_bytes, 0);
    return status == BH_OK;
}

/* One at a time, so that a partition needs room for only one image beside its enclaves. */
static void load_next_at_boot(struct partition *partition)
{
    for (uint32_t *id = &programs.next_at_boot[partition->id]; *id < rules->program_count;) {
        uint32_t program = (*id)++;
        const struct bh_program_rule *rule = &rules->programs[program];
        if (rule->partition == partition->id && rule->starters & BH_STARTER_BOOT &&
            begin_unasked(program, BH_STARTER_BOOT))
            return;
    }
}

void loads_init(void)
{
    memset(&programs, 0, sizeof programs);
    programs.lock.rank = RANK_PROGRAMS;
    for (uint32_t id = 0; id < rules->partition_count; id++)
        load_next_at_boot(&partitions[id]);
}

static bool is_loading(const struct task *requester)
{
    HOLD(&programs.lock);
    return requester->load;
}

static struct server *server_for(const struct bh_program_rule *rule)
{
    return server_on(&partitions[rule->partition], rule->core);
}

/* A new grant on those terms, or else the requester's own, if it has one. A grant can neither
 * move to another core nor be left behind. */
static int choose_grant(struct load *request, const struct bh_program_rule *rule,
                        const struct bh_grant *terms)
{
    const struct task *requester = request->requester;
    struct server *server = requester->thread->server;
    bool stays = server_for(rule) == server;
    if (terms && stays && rule->starters & request->starter)
        return grant_make(requester->grant, server, terms, &request->grant);
    if (terms)
        return BH_E_DENIED;
    if (stays) {
        request->grant = grant_hold(requester->grant);
        return BH_OK;
    }
    return requester->grant && rule->partition == requester->partition->id ? BH_E_DENIED : BH_OK;
}

int load_stored(struct task *requester, const struct name *name, const struct bh_grant *terms)
{
    /* Even a loader that is bound to be refused would hold the grant, and outlive the tenant. */
    if (requester->tenant)
        return BH_E_DENIED;
    int program = program_find(requester->partition, name);
    if (program < 0 || !rules->programs[program].image_bytes)
        return BH_E_NOT_FOUND;
    if (is_loading(requester))
        return BH_E_BUSY;
    if (has_most_loaders(requester->partition))
        return BH_E_LIMIT;
    const struct bh_program_rule *rule = &rules->programs[program];
    struct load request = stored_image(rule, requester, (uint32_t)BIT(requester->partition->id));
    int status = choose_grant(&request, rule, terms);
    return status < 0 ? status : begin(requester->thread->server, request);
}

int load_shared(struct task *requester, uint64_t share_number, uint64_t bytes)
{
    if (is_loading(requester))
        return BH_E_BUSY;
    struct share *share = share_hold(share_number);
    if (!share)
        return BH_E_INVALID;
    if (bytes > share->pages * PAGE_BYTES) {
        share_release(share);
        return BH_E_SIZE;
    }
    if (requester->kind == TASK_LINUX)
        signal_set_doorbell(&requester->load_ended, requester->thread);
    return begin(requester->thread->server,
                 (struct load){.requester = requester,
                               .starter = (uint32_t)BIT(requester->partition->id),
                               .share = share,
                               .bytes = bytes});
}

int load_tenant(struct task *linux_task, user_addr request)
{
    if (!rules->tenancy.count)
        return BH_E_DENIED;
    struct tenant *tenant;
    int number = is_loading(linux_task) ? BH_E_BUSY : tenant_admit(linux_task, request, &tenant);
    if (number < 0)
        return number;
    signal_set_doorbell(&linux_task->load_ended, linux_task->thread);
    struct load load = {
        .requester = linux_task, .grant = grant_hold(tenant->grant), .tenant = tenant};
    int status = begin(linux_task->thread->server, load);
    if (status < 0)
        tenant_unload(tenant->number);
    return status < 0 ? status : number;
}

int load_clone(struct task *loader, user_addr address)
{
    struct load *load = loader->load;
    if (!load->tenant)
        return BH_E_FORMAT;
    if (load->space)
        return tenant_clone(load->tenant, load->space, address);
    if (load->program >= 0)
        return BH_E_INVALID;
    if (tenant_fence_step(load->tenant))
        return BH_E_BUSY;
    load->program = (int)rules->tenancy.program;
    load->space = space_create(loader->account);
    return load->space ? BH_E_BUSY : BH_E_QUOTA;
}

int load_result(struct thread *asker, uint64_t deadline_ticks)
{
    struct task *requester = asker->task;
    struct watch watch = {.signal = &requester->load_ended};
    {
        HOLD(&programs.lock);
        if (!requester->load)
            return requester->load_status;
        watch.seen = requester->load_ended.raised;
    }
    if (requester->kind == TASK_ENCLAVE)
        thread_wait(asker, (struct watch *[]){&watch}, 1, deadline_ticks);
    return BH_E_BUSY;
}

int load_read(const struct task *loader, uint64_t offset, user_addr to, uint64_t bytes)
{
    const struct load *load = loader->load;
    if (offset >= load->bytes)
        return BH_E_SIZE;
    bytes = min(min(bytes, load->bytes - offset), PAGE_BYTES - offset % PAGE_BYTES);
    const uint8_t *from = load->share ? share_at(load->share, offset) : load->stored + offset;
    int status = task_write(loader, to, from, bytes);
    return status < 0 ? status : (int)bytes;
}

static bool has_vacancy(int program)
{
    return programs.instances[program] < rules->programs[program].instances;
}

int load_admit(struct task *loader, const struct name *program_name, const struct name *partition)
{
    struct load *load = loader->load;
    if (load->program >= 0)
        return BH_E_INVALID;
    int program = program_find(loader->partition, program_name);
    if (program < 0)
        return program;
    const struct bh_program_rule *rule = &rules->programs[program];
    struct channel *channel = channel_of_client(program);
    if (partition_find(partition) != &partitions[channel ? channel->signer : rule->partition] ||
        !(rule->starters & load->starter) ||
        (load->grant && load->grant->allowance.server != server_for(rule)))
        return BH_E_DENIED;

    load->program = program;
    {
        HOLD(&programs.lock);
        if (!has_vacancy(program))
            return BH_E_LIMIT;
    }
    load->channel = channel;
    if (channel && channel_vacate(channel) < 0)
        return BH_E_LIMIT;
    load->space = space_create(loader->account);
    return load->space ? BH_OK : BH_E_QUOTA;
}

/* Nothing that Linux does goes into it, but for starting a program that the rules let it start. */
int load_seed(const struct task *loader, user_addr source, user_addr birth)
{
    int program = loader->load->program;
    if (!loader->load->space)
        return BH_E_INVALID;
    if (loader->load->tenant && tenant_describe(loader->load->tenant, loader, birth) < 0)
        return BH_E_ADDRESS;
    struct bh_seed_source given = {.program = (uint64_t)program};
    memcpy(given.secret, board->seed, sizeof given.secret);
    {
        HOLD(&programs.lock);
        given.earlier_starts = programs.seeds[program]++;
    }
    return task_write(loader, source, &given, sizeof given);
}

int load_give(struct task *loader, user_addr page, user_addr address, uint64_t access)
{
    const struct load *load = loader->load;
    if (!load->space || load->is_done)
        return BH_E_INVALID;
    return load->channel ? channel_take_page(load->channel, loader->space, page, address, access)
                         : space_give(loader->space, page, load->space, address, access);
}

static bool take_vacancy(int program)
{
    HOLD(&programs.lock);
    bool vacant = has_vacancy(program);
    programs.instances[program] += vacant;
    return vacant;
}

static void leave_vacancy(int program)
{
    HOLD(&programs.lock);
    programs.instances[program]--;
}

static int start_enclave(struct task *loader, uint64_t entry, uint64_t settings_bytes)
{
    struct load *load = loader->load;
    const struct bh_program_rule *rule = &rules->programs[load->program];
    uint8_t program = (uint8_t)load->program;
    if (grant_begin(load->grant) < 0)
        return BH_E_BUDGET;
    struct task *task =
        task_create(TASK_ENCLAVE, server_for(rule), load->grant, program, rule->priority + 1);
    if (!task)
        return BH_E_QUOTA;
    task->space = space_hand_over(load->space, task->account);
    if (!task->space) {
        task_free(task);
        return BH_E_QUOTA;
    }
    load->space = NULL;
    grant_release(load->grant);
    load->grant = NULL;

    struct thread *thread = task->thread;
    thread_make_periodic(thread, ticks_from_us(rule->period_us), ticks_from_us(rule->deadline_us));
    arch_context_init(&thread->context, entry, BH_SEED_START, settings_bytes);
    trace(task->partition, program, BH_EVENT_START, loader->partition->id, 0, 0);
    if (load->tenant)
        tenant_start(load->tenant, task);
    else
        thread_start(thread);
    return BH_OK;
}

/* Every partition needs the programs' lock, so it is not held while objects are made or freed. */
int load_finish(struct task *loader, uint64_t entry, uint64_t settings_bytes)
{
    if (!loader->load->space || loader->load->is_done)
        return BH_E_INVALID;
    if (loader->load->channel) {
        loader->load->is_done = true;
        channel_start(loader->load->channel, entry, settings_bytes);
        return BH_OK;
    }
    if (!take_vacancy(loader->load->program))
        return BH_E_LIMIT;
    int status = start_enclave(loader, entry, settings_bytes);
    if (status < 0)
        leave_vacancy(loader->load->program);
    return status;
}

/* Only once its memory is back, so that the requester can ask again at once. */
static void end_loader(struct task *loader)
{
    struct load load = *loader->load;
    struct partition *payer = loader->partition;
    trace(payer, load.program < 0 ? BH_PROGRAM_LOADER : (uint8_t)load.program, BH_EVENT_LOAD,
          (uint32_t)loader->exit_status, load.bytes, loader->thread->runner.used_ticks);
    let_go(&load);
    {
        HOLD(&programs.lock);
        programs.loaders[payer->id]--;
        struct task *requester = loader->load->requester;
        if (requester) {
            requester->load = NULL;
            requester->load_status = loader->exit_status;
            signal_raise(&requester->load_ended);
        }
    }
    slab_free(loader->load);
    task_free(loader);
    if (load.starter == BH_STARTER_BOOT)
        load_next_at_boot(payer);
}

void load_end_step(struct task *loader)
{
    if (!space_destroy_some(&loader->load->space))
        end_loader(loader);
}

/* Returns whether it is to be started again. One that lived on a grant is its donor's business. */
static bool strike_off(const struct task *task)
{
    HOLD(&programs.lock);
    struct load *orphan = task->load;
    if (orphan)
        orphan->requester = NULL;
    uint32_t *restarts = &programs.restarts[task->program];
    bool again = task->exit_status != 0 && !task->grant &&
                 *restarts < rules->programs[task->program].restarts;
    *restarts += again;
    return again;
}

void load_retire(struct task *enclave)
{
    uint8_t program = enclave->program;
    struct tenant *tenant = enclave->tenant;
    bool again = strike_off(enclave);
    task_free(enclave);
    leave_vacancy(program);
    if (tenant)
        tenant_release(tenant);
    if (again)
        begin_unasked(program, STARTER_RESTART);
}
