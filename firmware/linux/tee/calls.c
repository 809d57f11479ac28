// SPDX-License-Identifier: GPL-2.0
/* Linux's end of abi/tee.h. A tenant takes one call at a time, in the order of their coming, and
 * each is made and served in its caller's own thread. */
#include <linux/sched/signal.h>

#include "driver.h"

enum { REMINDER_MS = 20 };

static bool is_cancelled(const struct call *call)
{
    return READ_ONCE(call->is_cancelled) || fatal_signal_pending(current);
}

static bool is_first(struct tenant *tenant, const struct call *call)
{
    guard(spinlock)(&tenant->lock);
    return list_is_first(&call->in_tenant, &tenant->calls);
}

static int join_queue(struct tenant *tenant, struct call *call)
{
    guard(spinlock)(&tenant->lock);
    if (READ_ONCE(tenant->is_lost))
        return -ENOLINK;
    list_add_tail(&call->in_tenant, &tenant->calls);
    return 0;
}

static int await_turn(struct tenant *tenant, const struct call *call)
{
    int was_killed = wait_event_killable(
        tenant->news, is_first(tenant, call) || READ_ONCE(tenant->is_lost) || is_cancelled(call));
    if (READ_ONCE(tenant->is_lost))
        return -ENOLINK;
    return was_killed || is_cancelled(call) ? -ECANCELED : 0;
}

static void leave_queue(struct tenant *tenant, struct call *call)
{
    scoped_guard(spinlock, &tenant->lock) list_del(&call->in_tenant);
    if (wq_has_sleeper(&tenant->news))
        wake_up_all(&tenant->news);
}

static bool is_idle(struct tenant *tenant)
{
    guard(spinlock)(&tenant->lock);
    return list_empty(&tenant->calls);
}

void calls_end(struct tenant *tenant)
{
    WRITE_ONCE(tenant->is_lost, true);
    wake_up_all(&tenant->news);
    wait_event(tenant->news, is_idle(tenant));
}

static bool has_answered(const struct tenant *tenant)
{
    return smp_load_acquire(&tenant->mailbox->answers) == tenant->requests;
}

static bool wants_service(const struct tenant *tenant)
{
    return smp_load_acquire(&tenant->mailbox->services) != tenant->services;
}

static bool has_news(const struct tenant *tenant)
{
    return has_answered(tenant) || wants_service(tenant) || READ_ONCE(tenant->is_lost);
}

static void serve(struct tenant *tenant)
{
    struct bh_tee_mailbox *mailbox = tenant->mailbox;
    tenant->services = smp_load_acquire(&mailbox->services);
    struct bh_tee_service service = mailbox->service;
    barrier();
    service_run(tenant, &service);
    mailbox->service = service;
    smp_store_release(&mailbox->services_done, tenant->services);
    portal_wake(tenant);
    cond_resched();
}

/* Ends early for a cancellation only if it is given the call. */
static void await_news(struct tenant *tenant, const struct call *call, long timeout_jiffies)
{
    smp_store_mb(tenant->mailbox->wants_bell, 1);
    if (call)
        wait_event_killable_timeout(tenant->news, has_news(tenant) || is_cancelled(call),
                                    timeout_jiffies);
    else
        wait_event_timeout(tenant->news, has_news(tenant), timeout_jiffies);
    WRITE_ONCE(tenant->mailbox->wants_bell, 0);
}

static long jiffies_until(unsigned long deadline)
{
    return max((long)(deadline - jiffies), 0L);
}

static bool is_settled(const struct tenant *tenant)
{
    return has_answered(tenant) || READ_ONCE(tenant->is_lost);
}

/* No client can cancel a closing, so that is given only so long. */
static void follow(struct tenant *tenant, const struct call *call)
{
    unsigned long deadline = jiffies + patience_jiffies();
    while (!is_settled(tenant) && !is_cancelled(call)) {
        long left =
            call->request.order == BH_TEE_CLOSE ? jiffies_until(deadline) : MAX_SCHEDULE_TIMEOUT;
        if (!left)
            return;
        if (wants_service(tenant))
            serve(tenant);
        else
            await_news(tenant, call, left);
    }
}

/* The OS looks at the clock only when it is interrupted, and so has to be reminded. */
static void cancel(struct tenant *tenant)
{
    unsigned long deadline = jiffies + patience_jiffies(), reminder = jiffies;
    while (!is_settled(tenant)) {
        if (!jiffies_until(deadline)) {
            tenant_evict(tenant, "it does not answer a cancelled call");
        } else if (!jiffies_until(reminder)) {
            smp_store_mb(tenant->mailbox->cancelled, tenant->requests);
            secure_call(BH_CALL_TENANT_INTERRUPT, tenant->number, 0, 0);
            portal_wake(tenant);
            reminder = jiffies + msecs_to_jiffies(REMINDER_MS);
        } else if (wants_service(tenant)) {
            serve(tenant);
        } else {
            await_news(tenant, NULL, jiffies_until(reminder));
        }
    }
}

static int exchange(struct tenant *tenant, struct call *call)
{
    struct bh_tee_mailbox *mailbox = tenant->mailbox;
    int error = parameters_send(tenant, call);
    if (error)
        return error;
    mailbox->request = call->request;
    /* Neither an old cancellation nor a service that was given up belongs to this request. */
    WRITE_ONCE(mailbox->cancelled, tenant->requests);
    tenant->services = READ_ONCE(mailbox->services);
    smp_store_release(&mailbox->requests, ++tenant->requests);
    portal_wake(tenant);
    /* A tenant that outranks Linux has answered by now, and needs no bell. */
    if (!has_answered(tenant)) {
        follow(tenant, call);
        cancel(tenant);
        if (READ_ONCE(tenant->is_lost))
            return -ENOLINK;
    }
    struct bh_tee_request answer = mailbox->request;
    barrier();
    call->request.session = answer.session;
    call->request.result = answer.result;
    call->request.origin = answer.origin == ORIGIN_TA ? ORIGIN_TA : ORIGIN_TEE;
    if (answer.origin == ORIGIN_TA)
        parameters_receive(tenant, call, &answer);
    return 0;
}

int call_tenant(struct tenant *tenant, struct call *call)
{
    int error = join_queue(tenant, call);
    if (!error) {
        error = await_turn(tenant, call) ?: exchange(tenant, call);
        leave_queue(tenant, call);
    }
    /* So that whoever hears of its death finds its place free. */
    if (error == -ENOLINK)
        flush_work(&tenant->eviction);
    return error;
}
