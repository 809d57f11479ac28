#include "kernel/core/call.h"

#include "kernel/core/channel.h"
#include "kernel/core/device.h"
#include "kernel/core/directory.h"
#include "kernel/core/futex.h"
#include "kernel/core/guest.h"
#include "kernel/core/life.h"
#include "kernel/core/load.h"
#include "kernel/core/portal.h"
#include "kernel/core/share.h"
#include "kernel/core/tenant.h"
#include "kernel/core/topic.h"
#include "kernel/core/trace.h"
#include "kernel/core/upcall.h"

#define HANDLER(name) static int name(struct task *task, struct thread *caller, const uint64_t *x)

static user_addr user(uint64_t value)
{
    return (user_addr){value};
}

static int read_name(const struct task *task, struct name *name, uint64_t address)
{
    return task_read(task, name, user(address), sizeof *name);
}

HANDLER(on_null)
{
    return BH_OK;
}

HANDLER(on_exit)
{
    life_end_task(caller, (int)x[0]);
    return BH_OK;
}

HANDLER(on_next_period)
{
    return thread_next_job(caller);
}

static INLINE int wait_on(struct task *task, struct thread *caller, const uint64_t *x,
                          unsigned count)
{
    struct watch *watches[BH_MAX_WAIT];
    for (unsigned i = 0; i < count; i++) {
        struct handle *handle = handle_at(task, (uint8_t)(x[0] >> 8 * i));
        if (!handle)
            return BH_E_INVALID;
        if (!handle->beacon)
            return BH_E_DENIED;
        handle->watch.signal = beacon_for(handle->beacon, caller);
        watches[i] = &handle->watch;
    }
    return thread_wait(caller, watches, count, x[2]);
}

HANDLER(on_wait)
{
    if (x[1] == 1) /* for which the loops fall away */
        return wait_on(task, caller, x, 1);
    return x[1] > BH_MAX_WAIT ? BH_E_INVALID : wait_on(task, caller, x, (unsigned)x[1]);
}

HANDLER(on_map)
{
    /* A loader's pages hold secrets, and become code. */
    return space_map_new(task->space, user(x[0]),
                         x[1] | (task->kind == TASK_LOADER ? BH_SECURE : 0));
}

HANDLER(on_unmap)
{
    return space_unmap(task->space, user(x[0]));
}

HANDLER(on_protect)
{
    return space_protect(task->space, user(x[0]), x[1]);
}

HANDLER(on_move)
{
    return space_move(task->space, user(x[0]), user(x[1]));
}

HANDLER(on_yield)
{
    thread_yield(caller);
    return BH_OK;
}

HANDLER(on_thread_start)
{
    return life_start_thread(caller, user(x[0]));
}

HANDLER(on_thread_exit)
{
    return life_end_thread(caller);
}

HANDLER(on_futex_wait)
{
    return futex_wait(caller, user(x[0]), (uint32_t)x[1], x[2]);
}

HANDLER(on_futex_wake)
{
    return futex_wake(task, user(x[0]));
}

HANDLER(on_close)
{
    return handle_close(task, x[0]);
}

HANDLER(on_topic_open)
{
    struct name name;
    int status = read_name(task, &name, x[0]);
    return status < 0 ? status : directory_open(task, &name, x[1], user(x[2]));
}

HANDLER(on_topic_list)
{
    return directory_list(task, x[0], user(x[1]));
}

HANDLER(on_topic_map)
{
    struct port *port = handle_object(task, x[0], HANDLE_TOPIC);
    return port ? topic_map(port, task->space, x[1], user(x[2])) : BH_E_INVALID;
}

HANDLER(on_topic_sync)
{
    struct port *port = handle_object(task, x[0], HANDLE_TOPIC);
    return port ? topic_sync(port, task->program) : BH_E_INVALID;
}

HANDLER(on_topic_attach)
{
    struct port *port = handle_object(task, x[0], HANDLE_TOPIC);
    return port ? topic_attach(port, task->thread, x[1]) : BH_E_INVALID;
}

HANDLER(on_topic_received)
{
    struct port *port = handle_object(task, x[0], HANDLE_TOPIC);
    if (!port || x[2] >= rules->partition_count)
        return BH_E_INVALID;
    trace(task->partition, task->program, BH_EVENT_RECEIVED, port->info.topic, x[1], x[2]);
    return BH_OK;
}

HANDLER(on_device_open)
{
    struct name name;
    int status = read_name(task, &name, x[0]);
    return status < 0 ? status : device_open(task, &name);
}

HANDLER(on_device_push)
{
    struct device *device = handle_object(task, x[0], HANDLE_DEVICE);
    return device ? device_push(device, task, user(x[1]), x[2]) : BH_E_INVALID;
}

HANDLER(on_device_pop)
{
    struct device *device = handle_object(task, x[0], HANDLE_DEVICE);
    return device ? device_pop(device, task, user(x[1]), x[2]) : BH_E_INVALID;
}

HANDLER(on_device_pending)
{
    struct device *device = handle_object(task, x[0], HANDLE_DEVICE);
    return device ? device_pending(device, task) : card_control(task, x[0], BH_CARD_IS_MASKED);
}

HANDLER(on_device_control)
{
    struct device *device = handle_object(task, x[0], HANDLE_DEVICE);
    return device ? device_control(device, task, x[1], x[2]) : card_control(task, x[0], x[1]);
}

HANDLER(on_share)
{
    return share_register(task, user(x[0]), x[1]);
}

HANDLER(on_unshare)
{
    return share_withdraw(x[0]);
}

HANDLER(on_start_stored)
{
    struct name name;
    struct bh_grant terms;
    if (caller->server != task->thread->server)
        return BH_E_INVALID;
    if (read_name(task, &name, x[0]) < 0 ||
        (x[1] && task_read(task, &terms, user(x[1]), sizeof terms) < 0))
        return BH_E_ADDRESS;
    return load_stored(task, &name, x[1] ? &terms : NULL);
}

HANDLER(on_start_shared)
{
    return load_shared(task, x[0], x[1]);
}

HANDLER(on_start_result)
{
    return caller->server == task->thread->server ? load_result(caller, x[0]) : BH_E_INVALID;
}

int call_power_off(struct task *task)
{
    bool granted = task->partition->rule->flags & BH_PARTITION_MAY_SHUTDOWN;
    trace(task->partition, task->program, BH_EVENT_POWER, granted, 0, 0);
    if (granted)
        platform_power_off();
    return BH_E_DENIED;
}

HANDLER(on_shutdown)
{
    return call_power_off(task);
}

HANDLER(on_log)
{
    char text[BH_LOG_BYTES];
    size_t bytes = min(x[1], sizeof text);
    int status = task_read(task, text, user(x[0]), bytes);
    if (status == BH_OK)
        trace_line(task->partition, task->program, text, bytes);
    return status;
}

HANDLER(on_note)
{
    trace(task->partition, task->program, BH_EVENT_NOTE, (uint16_t)x[0], x[1], 0);
    return BH_OK;
}

HANDLER(on_process_find)
{
    struct name name;
    int status = read_name(task, &name, x[0]);
    int program = status < 0 ? status : program_find(task->partition, &name);
    if (program < 0)
        return program;
    const struct bh_program_rule *rule = &rules->programs[program];
    if (rule->partition != task->partition->id)
        return BH_E_NOT_FOUND;
    status = task_write(task, user(x[1]), rule, sizeof *rule);
    return status < 0 ? status : program;
}

HANDLER(on_process_done)
{
    trace(task->partition, task->program, BH_EVENT_DONE, 0, x[0], x[1]);
    return BH_OK;
}

HANDLER(on_load_read)
{
    return load_read(task, x[0], user(x[1]), x[2]);
}

HANDLER(on_load_map_code)
{
    return load_map_code(task, x[0]);
}

HANDLER(on_load_key)
{
    struct name name;
    int status = read_name(task, &name, x[0]);
    if (status < 0)
        return status;
    const struct partition *partition = partition_find(&name);
    if (!partition)
        return BH_E_NOT_FOUND;
    return task_write(task, user(x[1]), partition->rule->key, BH_KEY_BYTES);
}

HANDLER(on_load_admit)
{
    struct name program, partition;
    if (read_name(task, &program, x[0]) < 0 || read_name(task, &partition, x[1]) < 0)
        return BH_E_ADDRESS;
    return load_admit(task, &program, &partition);
}

HANDLER(on_load_seed)
{
    return load_seed(task, user(x[0]), user(x[1]));
}

HANDLER(on_load_give)
{
    return load_give(task, user(x[0]), user(x[1]), x[2]);
}

HANDLER(on_load_finish)
{
    return load_finish(task, x[0], x[1]);
}

HANDLER(on_set_handler)
{
    return upcall_register(caller, x[0], user(x[1]));
}

HANDLER(on_interrupt)
{
    return upcall_interrupt(task, user(x[0]));
}

HANDLER(on_portal_open)
{
    return portal_open(task);
}

HANDLER(on_portal_grow)
{
    struct portal *portal = handle_object(task, x[0], HANDLE_PORTAL);
    return portal ? portal_grow(portal) : BH_E_INVALID;
}

HANDLER(on_portal_lent)
{
    struct portal *portal = handle_object(task, x[0], HANDLE_PORTAL);
    return portal ? portal_lent(portal) : BH_E_INVALID;
}

HANDLER(on_portal_ring)
{
    struct portal *portal = handle_object(task, x[0], HANDLE_PORTAL);
    if (portal)
        portal_ring(portal, x[1]);
    return portal ? BH_OK : BH_E_INVALID;
}

HANDLER(on_portal_news)
{
    return portals_take_news(task, user(x[0]));
}

HANDLER(on_portal_info)
{
    return portal_describe(task, x[0], user(x[1]));
}

HANDLER(on_portal_lend)
{
    return portal_lend(task, x[0], x[1], x[2]);
}

HANDLER(on_portal_wake)
{
    return portal_wake(x[0], x[1]);
}

HANDLER(on_freeze)
{
    return tenant_freeze(caller, x[0]);
}

HANDLER(on_tenant_load)
{
    return load_tenant(task, user(x[0]));
}

HANDLER(on_tenant_interrupt)
{
    return tenant_interrupt(x[0]);
}

HANDLER(on_tenant_unload)
{
    return tenant_unload(x[0]);
}

HANDLER(on_load_clone)
{
    return load_clone(task, user(x[0]));
}

HANDLER(on_guest_map)
{
    return guest_map(task, x[0], user(x[1]), x[2], x[3]);
}

HANDLER(on_guest_unmap)
{
    return guest_unmap(task, x[0], user(x[1]));
}

HANDLER(on_guest_give)
{
    return guest_give(task, x[0], user(x[1]), user(x[2]), x[3]);
}

HANDLER(on_guest_destroy)
{
    return guest_destroy(task, x[0]);
}

HANDLER(on_client_run)
{
    return channel_run(x[0], x[1]);
}

enum {
    CLIENTS = TASK_ENCLAVE | TASK_LINUX,
    SECURE = TASK_ENCLAVE | TASK_LOADER,
    ANYONE = CLIENTS | TASK_LOADER,
};

static const struct {
    int (*handler)(struct task *task, struct thread *caller, const uint64_t *x);
    unsigned callers;
} calls[BH_CALL_COUNT] = {
    [BH_CALL_NULL] = {on_null, ANYONE},
    [BH_CALL_EXIT] = {on_exit, SECURE},
    [BH_CALL_NEXT_PERIOD] = {on_next_period, TASK_ENCLAVE},
    [BH_CALL_WAIT] = {on_wait, TASK_ENCLAVE},
    [BH_CALL_MAP] = {on_map, SECURE},
    [BH_CALL_UNMAP] = {on_unmap, SECURE},
    [BH_CALL_CLOSE] = {on_close, CLIENTS},
    [BH_CALL_TOPIC_OPEN] = {on_topic_open, CLIENTS},
    [BH_CALL_TOPIC_MAP] = {on_topic_map, TASK_ENCLAVE},
    [BH_CALL_TOPIC_SYNC] = {on_topic_sync, CLIENTS},
    [BH_CALL_TOPIC_ATTACH] = {on_topic_attach, TASK_LINUX},
    [BH_CALL_TOPIC_RECEIVED] = {on_topic_received, CLIENTS},
    [BH_CALL_DEVICE_OPEN] = {on_device_open, CLIENTS},
    [BH_CALL_DEVICE_PUSH] = {on_device_push, CLIENTS},
    [BH_CALL_DEVICE_POP] = {on_device_pop, CLIENTS},
    [BH_CALL_DEVICE_PENDING] = {on_device_pending, CLIENTS},
    [BH_CALL_SHARE] = {on_share, TASK_LINUX},
    [BH_CALL_UNSHARE] = {on_unshare, TASK_LINUX},
    [BH_CALL_START_STORED] = {on_start_stored, TASK_ENCLAVE},
    [BH_CALL_START_SHARED] = {on_start_shared, TASK_LINUX},
    [BH_CALL_START_RESULT] = {on_start_result, CLIENTS},
    [BH_CALL_SHUTDOWN] = {on_shutdown, CLIENTS},
    [BH_CALL_LOG] = {on_log, CLIENTS},
    [BH_CALL_NOTE] = {on_note, CLIENTS},
    [BH_CALL_PROCESS_FIND] = {on_process_find, TASK_LINUX},
    [BH_CALL_PROCESS_DONE] = {on_process_done, TASK_LINUX},
    [BH_CALL_LOAD_READ] = {on_load_read, TASK_LOADER},
    [BH_CALL_LOAD_KEY] = {on_load_key, TASK_LOADER},
    [BH_CALL_LOAD_ADMIT] = {on_load_admit, TASK_LOADER},
    [BH_CALL_LOAD_GIVE] = {on_load_give, TASK_LOADER},
    [BH_CALL_LOAD_FINISH] = {on_load_finish, TASK_LOADER},
    [BH_CALL_LOAD_MAP_CODE] = {on_load_map_code, TASK_LOADER},
    [BH_CALL_YIELD] = {on_yield, TASK_ENCLAVE},
    [BH_CALL_PROTECT] = {on_protect, TASK_ENCLAVE},
    [BH_CALL_MOVE] = {on_move, TASK_ENCLAVE},
    [BH_CALL_THREAD_START] = {on_thread_start, TASK_ENCLAVE},
    [BH_CALL_THREAD_EXIT] = {on_thread_exit, TASK_ENCLAVE},
    [BH_CALL_FUTEX_WAIT] = {on_futex_wait, TASK_ENCLAVE},
    [BH_CALL_FUTEX_WAKE] = {on_futex_wake, TASK_ENCLAVE},
    [BH_CALL_DEVICE_CONTROL] = {on_device_control, CLIENTS},
    [BH_CALL_LOAD_SEED] = {on_load_seed, TASK_LOADER},
    [BH_CALL_TOPIC_LIST] = {on_topic_list, TASK_LINUX},
    [BH_CALL_SET_HANDLER] = {on_set_handler, TASK_ENCLAVE},
    [BH_CALL_INTERRUPT] = {on_interrupt, TASK_ENCLAVE},
    [BH_CALL_PORTAL_OPEN] = {on_portal_open, TASK_ENCLAVE},
    [BH_CALL_PORTAL_GROW] = {on_portal_grow, TASK_ENCLAVE},
    [BH_CALL_PORTAL_LENT] = {on_portal_lent, TASK_ENCLAVE},
    [BH_CALL_PORTAL_RING] = {on_portal_ring, TASK_ENCLAVE},
    [BH_CALL_PORTAL_NEWS] = {on_portal_news, TASK_LINUX},
    [BH_CALL_PORTAL_INFO] = {on_portal_info, TASK_LINUX},
    [BH_CALL_PORTAL_LEND] = {on_portal_lend, TASK_LINUX},
    [BH_CALL_PORTAL_WAKE] = {on_portal_wake, TASK_LINUX},
    [BH_CALL_FREEZE] = {on_freeze, TASK_ENCLAVE},
    [BH_CALL_TENANT_LOAD] = {on_tenant_load, TASK_LINUX},
    [BH_CALL_TENANT_INTERRUPT] = {on_tenant_interrupt, TASK_LINUX},
    [BH_CALL_TENANT_UNLOAD] = {on_tenant_unload, TASK_LINUX},
    [BH_CALL_LOAD_CLONE] = {on_load_clone, TASK_LOADER},
    [BH_CALL_GUEST_MAP] = {on_guest_map, TASK_ENCLAVE},
    [BH_CALL_GUEST_UNMAP] = {on_guest_unmap, TASK_ENCLAVE},
    [BH_CALL_GUEST_GIVE] = {on_guest_give, TASK_ENCLAVE},
    [BH_CALL_GUEST_DESTROY] = {on_guest_destroy, TASK_ENCLAVE},
    [BH_CALL_CLIENT_RUN] = {on_client_run, TASK_LINUX},
};

static APART int refuse(const struct thread *caller, uint64_t number, int result)
{
    if (result == BH_E_DENIED || result == BH_E_QUOTA || result == BH_E_LIMIT ||
        result == BH_E_RATE || result == BH_E_ADDRESS || result == BH_E_BUDGET)
        trace(caller->task->partition, caller->task->program, BH_EVENT_DENIED, (uint32_t)number,
              (uint64_t)(int64_t)result, 0);
    return result;
}

static INLINE int serve(struct task *task, struct thread *caller, uint64_t number,
                        const uint64_t *arguments)
{
    if (RARELY(number >= BH_CALL_COUNT))
        return BH_E_INVALID;
    int result = calls[number].callers & task->kind ? calls[number].handler(task, caller, arguments)
                                                    : BH_E_DENIED;
    return RARELY(result < 0 && result != BH_E_TIMEOUT) ? refuse(caller, number, result) : result;
}

static APART int serve_one_at_a_time(struct task *task, struct thread *caller, uint64_t number,
                                     const uint64_t *arguments)
{
    HOLD(&task->lock);
    /* If another thread has ended the enclave meanwhile, only a publish may be finished. */
    bool ends = task->ending && number != BH_CALL_TOPIC_SYNC;
    return serve(task, caller, ends ? BH_CALL_EXIT : number, arguments);
}

INLINE int64_t call_dispatch(struct thread *caller, uint64_t number, const uint64_t *arguments)
{
    struct task *task = caller->task;
    return RARELY(task->has_threads) ? serve_one_at_a_time(task, caller, number, arguments)
                                     : serve(task, caller, number, arguments);
}
