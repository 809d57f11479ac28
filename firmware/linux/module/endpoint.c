// SPDX-License-Identifier: GPL-2.0
/* bulkhead_topics.h: what lib/api/topic.c is to a process, over the same rings. */
#include <asm/arch_timer.h>
#include <linux/delay.h>
#include <linux/math64.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "bulkhead_topics.h"
#include "topic.h"

/* Kbuild takes sources only from the module's folder, and this way the ring is inlined too. */
#ifdef __clang__ /* which passes this only in a file that is compiled by itself */
#pragma clang diagnostic ignored "-Wstatic-in-inline"
#endif
#undef noinline            /* Linux's macro would spoil the attribute of that name. */
#include "lib/ring/ring.c" // NOLINT(bugprone-suspicious-include)

enum { FIRST_PAUSE_US = 100, LAST_PAUSE_US = 2000 }; /* of a wait for the rate */

struct feed {
    struct ring ring;
    struct ring_reader reader;
};

struct bulkhead_endpoint {
    struct topic *topic;
    struct feed local, incoming;
    bulkhead_handler *handler; /* NULL for a publisher */
    void *context;
    wait_queue_entry_t on_news;
    spinlock_t lock; /* guards the readers and the message */
    u8 message[] __aligned(BH_RING_ALIGN);
};

static void join(struct feed *feed, void *memory, struct ring_shape shape)
{
    ring_attach(&feed->ring, memory, shape);
    ring_join(&feed->ring, &feed->reader);
}

static struct bulkhead_endpoint *open_endpoint(const char *name, enum bh_role role)
{
    struct bulkhead_request *request __free(kfree) = kzalloc(sizeof(*request), GFP_KERNEL);
    if (!request)
        return ERR_PTR(-ENOMEM);
    if (strscpy(request->name, name, BH_NAME_BYTES) < 0)
        return ERR_PTR(-ENAMETOOLONG);
    request->a = role;
    request->program = BH_PROGRAM_LINUX;
    struct topic *topic = topic_hold(request);
    if (!topic)
        return ERR_PTR(request->result == BH_E_DENIED ? -EACCES : -ENOSPC);

    const struct bh_topic_info *info = &topic->info;
    struct bulkhead_endpoint *endpoint =
        kzalloc(sizeof(*endpoint) + info->message_bytes, GFP_KERNEL);
    if (!endpoint) {
        topic_put(topic);
        return ERR_PTR(-ENOMEM);
    }
    endpoint->topic = topic;
    if (info->local_pages)
        join(&endpoint->local, topic->rings,
             (struct ring_shape){info->local_slots, info->local_spares, info->message_bytes});
    if (topic->copy)
        join(&endpoint->incoming, topic->copy,
             (struct ring_shape){info->incoming_slots, 1, info->message_bytes});
    return endpoint;
}

struct bulkhead_endpoint *bulkhead_advertise(const char *name)
{
    return open_endpoint(name, BH_PUBLISHER);
}
EXPORT_SYMBOL_GPL(bulkhead_advertise);

/* One lap is all that was there, and whatever comes later brings news of its own. */
static void hand_over(struct bulkhead_endpoint *in, struct feed *feed)
{
    const struct topic *topic = in->topic;
    for (u32 attempt = 0; attempt <= feed->ring.shape.slots; attempt++) {
        struct bh_envelope envelope;
        int bytes = ring_read(&feed->ring, &feed->reader, &envelope, in->message,
                              topic->info.message_bytes);
        if (bytes == BH_E_EMPTY)
            return;
        /* The incoming ring repeats Linux's own messages, which the local ring has delivered. */
        if (bytes < 0 || (feed == &in->incoming && envelope.sender == topic->info.partition))
            continue;
        if (topic->info.flags & BH_TOPIC_TIMED)
            secure_call(BH_CALL_TOPIC_RECEIVED, topic->handle, envelope.sent_ticks,
                        envelope.sender);
        in->handler(in->context, in->message, bytes);
    }
}

/* Asks for the doorbell first, so that a message is either seen here or rings it. */
static void listen(struct bulkhead_endpoint *in)
{
    if (in->topic->copy)
        WRITE_ONCE(in->topic->copy->sleepers, 1);
    smp_mb();
    guard(spinlock_irqsave)(&in->lock);
    if (in->local.ring.header)
        hand_over(in, &in->local);
    if (in->incoming.ring.header)
        hand_over(in, &in->incoming);
}

static int on_news(wait_queue_entry_t *entry, unsigned int mode, int flags, void *key)
{
    listen(container_of(entry, struct bulkhead_endpoint, on_news));
    return 0;
}

/* A process that publishes enters the kernel only while it sees a sleeper. */
static void count_sleeper(struct bulkhead_endpoint *in, s64 change)
{
    if (in->local.ring.header)
        __atomic_add_fetch(&in->local.ring.header->sleepers, change, __ATOMIC_SEQ_CST);
}

struct bulkhead_endpoint *bulkhead_subscribe(const char *name, bulkhead_handler *handler,
                                             void *context)
{
    struct bulkhead_endpoint *in = open_endpoint(name, BH_SUBSCRIBER);
    if (IS_ERR(in))
        return in;
    in->handler = handler;
    in->context = context;
    spin_lock_init(&in->lock);
    init_waitqueue_func_entry(&in->on_news, on_news);
    add_wait_queue(&in->topic->sleepers, &in->on_news);
    count_sleeper(in, 1);
    listen(in);
    return in;
}
EXPORT_SYMBOL_GPL(bulkhead_subscribe);

void bulkhead_close(struct bulkhead_endpoint *endpoint)
{
    if (endpoint->handler) {
        count_sleeper(endpoint, -1);
        remove_wait_queue(&endpoint->topic->sleepers, &endpoint->on_news);
    }
    topic_put(endpoint->topic);
    kfree(endpoint);
}
EXPORT_SYMBOL_GPL(bulkhead_close);

int bulkhead_publish(struct bulkhead_endpoint *out, const void *message, size_t bytes)
{
    struct topic *topic = out->topic;
    if (out->handler)
        return -EINVAL;
    if (bytes > topic->info.message_bytes)
        return -EMSGSIZE;
    struct bh_envelope envelope = {__arch_counter_get_cntvct(), bytes, topic->info.partition};
    if (ring_publish(&out->local.ring, &envelope, message) < 0)
        return -EAGAIN;
    /* More than one call only if another publisher has been stopped short of its own. */
    u32 calls = 0;
    int status;
    do
        status = topic_announce(topic, BH_PROGRAM_LINUX);
    while (status > 0 && ++calls < topic->info.local_slots);
    return status >= 0 ? 0 : status == BH_E_RATE ? -EAGAIN : -EACCES;
}
EXPORT_SYMBOL_GPL(bulkhead_publish);

/* An enclave of higher priority has answered by the time that the publish returns. All of a
 * topic's users share the request for the doorbell, so only one that is alone may withdraw it. */
static int publish_and_look(struct bulkhead_endpoint *out, const void *message, size_t bytes,
                            struct bulkhead_endpoint *in)
{
    struct topic *answers = in->topic;
    bool withdraws = answers->copy && READ_ONCE(answers->users) == 1;
    if (withdraws)
        WRITE_ONCE(answers->copy->sleepers, 0);
    int error = bulkhead_publish(out, message, bytes);
    listen(in);
    if (withdraws && READ_ONCE(answers->users) != 1)
        wake_up_interruptible(&answers->sleepers);
    return error;
}

int bulkhead_ask(struct bulkhead_endpoint *out, const void *message, size_t bytes,
                 struct bulkhead_endpoint *in, struct completion *answered,
                 unsigned long timeout_jiffies)
{
    unsigned long deadline = jiffies + timeout_jiffies + 1; /* The present jiffy is partly over. */
    unsigned long pause_us = FIRST_PAUSE_US;
    int error;
    while ((error = publish_and_look(out, message, bytes, in)) == -EAGAIN) {
        if (time_after(jiffies, deadline))
            return -ETIMEDOUT;
        usleep_range(pause_us, 2 * pause_us);
        pause_us = min_t(unsigned long, 2 * pause_us, LAST_PAUSE_US);
    }
    if (error || READ_ONCE(answered->done))
        return error;
    long left = (long)(deadline - jiffies);
    return wait_for_completion_timeout(answered, max(left, 0L)) ? 0 : -ETIMEDOUT;
}
EXPORT_SYMBOL_GPL(bulkhead_ask);

u64 bulkhead_now_ns(void)
{
    return mul_u64_u32_div(__arch_counter_get_cntvct(), NSEC_PER_SEC, arch_timer_get_cntfrq());
}
EXPORT_SYMBOL_GPL(bulkhead_now_ns);
