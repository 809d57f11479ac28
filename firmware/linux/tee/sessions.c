// SPDX-License-Identifier: GPL-2.0
/* Clients and their sessions. A client knows a session by a number of its own context's, so it
 * cannot name another's, and no tenant can choose that number. */
#include <linux/slab.h>
#include <linux/xarray.h>

#include "driver.h"

#define RESULT_GENERIC 0xffff0000U
#define RESULT_ACCESS_DENIED 0xffff0001U
#define RESULT_CANCEL 0xffff0002U
#define RESULT_EXCESS_DATA 0xffff0004U
#define RESULT_BAD_FORMAT 0xffff0005U
#define RESULT_BAD_PARAMETERS 0xffff0006U
#define RESULT_NOT_FOUND 0xffff0008U
#define RESULT_NOT_SUPPORTED 0xffff000aU
#define RESULT_NO_MEMORY 0xffff000cU
#define RESULT_BUSY 0xffff000dU
#define RESULT_TARGET_DEAD 0xffff3024U

/* For which a client that ends waits for its sessions to close. After that they do so alone. */
enum { FAREWELL_MS = 1000 };

struct client {
    struct xarray sessions; /* Its lock also guards the calls. */
    u32 next_number;
    struct list_head calls;
};

struct session {
    struct kref references;
    struct tenant *tenant;
    u32 id; /* the tenant's for it */
    struct work_struct closing;
    struct completion closed;
};

/* Its work waits for tenants, so it must not crowd out the work that serves them. */
static struct workqueue_struct *closers;

int sessions_init(void)
{
    closers = alloc_workqueue("bulkhead-tee", WQ_UNBOUND, WQ_MAX_ACTIVE);
    return closers ? 0 : -ENOMEM;
}

static u32 result_of(int error)
{
    switch (error) {
    case -EPERM:
    case -EACCES:
        return RESULT_ACCESS_DENIED;
    case -EINTR:
    case -ECANCELED:
        return RESULT_CANCEL;
    case -E2BIG:
        return RESULT_EXCESS_DATA;
    case -ENOEXEC:
        return RESULT_BAD_FORMAT;
    case -EINVAL:
        return RESULT_BAD_PARAMETERS;
    case -ENOENT:
        return RESULT_NOT_FOUND;
    case -EOPNOTSUPP:
        return RESULT_NOT_SUPPORTED;
    case -EMFILE:
    case -ENOMEM:
        return RESULT_NO_MEMORY;
    case -EUSERS:
        return RESULT_BUSY;
    case -ENOLINK:
        return RESULT_TARGET_DEAD;
    default:
        return RESULT_GENERIC;
    }
}

static void report(const struct call *call, int error, u32 *result, u32 *origin)
{
    *result = error ? result_of(error) : call->request.result;
    *origin = !error ? call->request.origin : error == -ENOLINK ? ORIGIN_TEE : ORIGIN_COMMS;
}

static void free_session(struct kref *references)
{
    kfree(container_of(references, struct session, references));
}

static int send_close(const struct session *session)
{
    struct call call = {.request = {.order = BH_TEE_CLOSE, .session = session->id}};
    return call_tenant(session->tenant, &call);
}

static void finish(struct session *session)
{
    tenant_leave(session->tenant);
    complete(&session->closed);
    kref_put(&session->references, free_session);
}

static void close_unattended(struct work_struct *work)
{
    struct session *session = container_of(work, struct session, closing);
    send_close(session);
    finish(session);
}

static void close_now(struct session *session)
{
    if (send_close(session) == -ECANCELED)
        queue_work(closers, &session->closing);
    else
        finish(session);
}

int client_open(struct tee_context *context)
{
    struct client *client = context->data = kzalloc(sizeof(*client), GFP_KERNEL_ACCOUNT);
    if (!client)
        return -ENOMEM;
    xa_init_flags(&client->sessions, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
    INIT_LIST_HEAD(&client->calls);
    context->cap_memref_null = true;
    return 0;
}

void client_release(struct tee_context *context)
{
    struct client *client = context->data;
    struct session *session;
    unsigned long number, left = msecs_to_jiffies(FAREWELL_MS);
    xa_for_each (&client->sessions, number, session) {
        kref_get(&session->references);
        queue_work(closers, &session->closing);
    }
    xa_for_each (&client->sessions, number, session) {
        left = wait_for_completion_timeout(&session->closed, left);
        kref_put(&session->references, free_session);
    }
    xa_destroy(&client->sessions);
    kfree(client);
}

/* Under the client's lock. */
static void begin_call(struct client *client, struct call *call)
{
    call->task = current;
    list_add(&call->in_client, &client->calls);
}

static void end_call(struct client *client, struct call *call)
{
    guard(spinlock)(&client->sessions.xa_lock);
    list_del(&call->in_client);
}

static int identify(const struct tee_ioctl_open_session_arg *argument, u8 client[BH_UUID_BYTES])
{
    uuid_t uuid;
    int error = tee_session_calc_client_uuid(&uuid, argument->clnt_login, argument->clnt_uuid);
    if (!error)
        export_uuid(client, &uuid);
    return error == -EINVAL ? -EOPNOTSUPP : error;
}

/* NULL: the tenant has refused, and the call has its answer. */
static struct session *connect(struct call *call)
{
    u8 key[BH_KEY_BYTES];
    int error = ta_find_key(call->request.uuid, key);
    if (error)
        return ERR_PTR(error);
    struct tenant *tenant = tenant_join(key);
    if (IS_ERR(tenant))
        return ERR_CAST(tenant);
    struct session *session = kzalloc(sizeof(*session), GFP_KERNEL_ACCOUNT);
    error = session ? call_tenant(tenant, call) : -ENOMEM;
    if (error || call->request.result) {
        kfree(session);
        tenant_leave(tenant);
        return ERR_PTR(error);
    }
    kref_init(&session->references);
    session->tenant = tenant;
    session->id = call->request.session;
    INIT_WORK(&session->closing, close_unattended);
    init_completion(&session->closed);
    return session;
}

int session_open(struct tee_context *context, struct tee_ioctl_open_session_arg *argument,
                 struct tee_param *parameters)
{
    struct client *client = context->data;
    struct call call = {.cancel_id = argument->cancel_id,
                        .request = {.order = BH_TEE_OPEN, .command = argument->clnt_login},
                        .parameters = parameters,
                        .parameter_count = argument->num_params};
    memcpy(call.request.uuid, argument->uuid, BH_UUID_BYTES);
    argument->session = 0;
    scoped_guard(spinlock, &client->sessions.xa_lock) begin_call(client, &call);
    int error = identify(argument, call.request.client);
    struct session *session = error ? ERR_PTR(error) : connect(&call);
    end_call(client, &call);
    error = PTR_ERR_OR_ZERO(session);
    if (!error && session &&
        xa_alloc_cyclic(&client->sessions, &argument->session, session, xa_limit_31b,
                        &client->next_number, GFP_KERNEL) < 0) {
        close_now(session);
        error = -ENOMEM;
    }
    report(&call, error, &argument->ret, &argument->ret_origin);
    return 0;
}

int session_invoke(struct tee_context *context, struct tee_ioctl_invoke_arg *argument,
                   struct tee_param *parameters)
{
    struct client *client = context->data;
    struct call call = {.session = argument->session,
                        .cancel_id = argument->cancel_id,
                        .request = {.order = BH_TEE_INVOKE, .command = argument->func},
                        .parameters = parameters,
                        .parameter_count = argument->num_params};
    struct tenant *tenant;
    scoped_guard(spinlock, &client->sessions.xa_lock)
    {
        const struct session *session = xa_load(&client->sessions, call.session);
        if (!session)
            return -EINVAL;
        call.request.session = session->id;
        tenant = session->tenant;
        kref_get(&tenant->references);
        begin_call(client, &call);
    }
    int error = call_tenant(tenant, &call);
    end_call(client, &call);
    tenant_put(tenant);
    report(&call, error, &argument->ret, &argument->ret_origin);
    return 0;
}

/* An opening has session 0. */
int session_cancel(struct tee_context *context, u32 cancel_id, u32 session)
{
    struct client *client = context->data;
    guard(spinlock)(&client->sessions.xa_lock);
    struct call *call;
    list_for_each_entry (call, &client->calls, in_client) {
        if (call->session != session || call->cancel_id != cancel_id)
            continue;
        WRITE_ONCE(call->is_cancelled, true);
        wake_up_process(call->task);
    }
    return 0;
}

int session_close(struct tee_context *context, u32 number)
{
    struct client *client = context->data;
    struct session *session = xa_erase(&client->sessions, number);
    if (session)
        close_now(session);
    return session ? 0 : -EINVAL;
}
