#include "kernel/core/delivery.h"

#include "kernel/core/topic.h"

enum { HEAD_START_US = 500, PAUSE_US = 250 };

/* All of it belongs to the core of Linux's first thread. */
static struct {
    struct thread *linux_thread;
    uint64_t head_start_ticks, pause_ticks;
    uint64_t spent_ticks; /* never far behind that thread's own */
    struct list put_off;  /* chores, which cannot be asked for again while they are here */
    struct timer pause;
} deliveries;

static bool must_wait(void)
{
    const struct thread *thread = deliveries.linux_thread;
    return deliveries.spent_ticks > thread->runner.used_ticks + deliveries.head_start_ticks &&
           thread->server->ready_levels;
}

static void pause(void)
{
    timer_set(deliveries.linux_thread->server, &deliveries.pause,
              arch_now() + deliveries.pause_ticks);
}

static void end_pause(struct timer *timer)
{
    if (must_wait())
        pause();
    else
        list_move_all(&deliveries.linux_thread->server->chores, &deliveries.put_off);
}

void deliveries_init(struct task *linux_task)
{
    deliveries.linux_thread = linux_task->thread;
    deliveries.head_start_ticks = ticks_from_us(HEAD_START_US);
    deliveries.pause_ticks = ticks_from_us(PAUSE_US);
    deliveries.spent_ticks = 0;
    list_init(&deliveries.put_off);
    timer_init(&deliveries.pause, end_pause);
}

static bool may_go_on(struct chore *chore)
{
    const struct thread *thread = deliveries.linux_thread;
    HOLD(&thread->server->core->lock);
    if (thread->state == THREAD_HALTED)
        return false;
    if (!must_wait())
        return true;
    list_remove(&chore->link); /* Another core may have asked for it again. */
    list_insert_before(&deliveries.put_off, &chore->link);
    if (!list_linked(&deliveries.pause.link))
        pause();
    return false;
}

/* Another core may have closed the port since this was asked for. */
static bool copy_one(struct port *port)
{
    struct topic *topic = __atomic_load_n(&port->topic, __ATOMIC_RELAXED);
    if (!topic)
        return false;
    HOLD(&topic->lock);
    if (topic->ports[port->partition->id] != port || !port->copy.header)
        return false;
    struct ring_draft draft = ring_solo_draft(&port->copy, port->copied);
    struct bh_envelope envelope;
    if (ring_read(&topic->incoming, &port->delivered, &envelope, draft.payload,
                  port->copy.shape.message_bytes) >= 0) {
        *draft.envelope = envelope;
        ring_solo_commit(&port->copy, &draft, port->copied++);
        /* Either Linux sees the message before it sleeps, or this sees the sleeper. */
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
        if (__atomic_load_n(&port->copy.header->sleepers, __ATOMIC_RELAXED))
            signal_raise(beacon_for(&port->beacon, deliveries.linux_thread));
    }
    return ring_has_unread(&topic->incoming, &port->delivered);
}

bool deliver(struct chore *chore)
{
    uint64_t began_ticks = arch_now();
    bool has_more = may_go_on(chore) && copy_one(CONTAINER_OF(chore, struct port, delivering));
    /* A switch's time stands for the choice before the step. What was spent while nothing else was
     * ready is no debt, beyond what makes the next delivery wait. */
    uint64_t cost_ticks = arch_now() - began_ticks + board->preemption_ticks;
    uint64_t thread_ticks = deliveries.linux_thread->runner.used_ticks;
    uint64_t ahead_ticks = max(deliveries.spent_ticks, thread_ticks) - thread_ticks + cost_ticks;
    deliveries.spent_ticks = thread_ticks + min(ahead_ticks, 2 * deliveries.head_start_ticks);
    return has_more;
}
