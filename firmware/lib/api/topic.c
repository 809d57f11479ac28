/* Publishing, receiving and waiting. Within a partition none of it enters the kernel, unless a
 * subscriber is asleep or the rules time the topic. */
#include "lib/api/backend.h"

static int open_topic(struct bh_topic *topic, const char *name, enum bh_role role)
{
    *topic = (struct bh_topic){.source.is_topic = true, .role = role};
    int status = backend_topic_open(topic, name);
    if (status < 0) {
        *topic = (struct bh_topic){0};
        return status;
    }
    const struct bh_topic_info *info = &topic->info;
    if (info->local_pages) {
        ring_attach(
            &topic->local, topic->memory,
            (struct ring_shape){info->local_slots, info->local_spares, info->message_bytes});
        ring_join(&topic->local, &topic->local_reader);
    }
    if (info->incoming_pages) {
        ring_attach(&topic->incoming, topic->memory + (size_t)info->local_pages * BH_PAGE_BYTES,
                    (struct ring_shape){info->incoming_slots, 1, info->message_bytes});
        ring_join(&topic->incoming, &topic->incoming_reader);
    }
    if (role == BH_SUBSCRIBER && !(info->flags & BH_TOPIC_TIMED))
        topic->only =
            (info->local_pages ? BH_ONLY_LOCAL : 0) | (info->incoming_pages ? BH_ONLY_INCOMING : 0);
    return BH_OK;
}

int bh_advertise(struct bh_topic *topic, const char *name)
{
    return open_topic(topic, name, BH_PUBLISHER);
}

int bh_subscribe(struct bh_topic *topic, const char *name)
{
    return open_topic(topic, name, BH_SUBSCRIBER);
}

void bh_topic_close(struct bh_topic *topic)
{
    if (topic->role)
        backend_topic_close(topic);
    *topic = (struct bh_topic){0};
}

/* A publisher that dies while it holds a spare buffer takes it from its whole partition for good.
 * So a bad pointer or a full stack must fault here, before one is taken. */
static INLINE void fault_early(const volatile uint8_t *message, size_t bytes)
{
    /* Deeper than the ring's calls go, and less than the stack's guard. */
    uint8_t in_frame; /* so that the frame has been made by now */
    __asm__ volatile("ldurb wzr, [sp, #-256]" : "=m"(in_frame));
    if (bytes) { /* A message lies in at most two pages. */
        (void)message[0];
        (void)message[bytes - 1];
    }
}

static INLINE int announce(struct bh_topic *topic)
{
    /* Pairs with the fence in bh_wait: either it sees the message, or this sees the sleeper. */
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (!topic->info.crosses && !__atomic_load_n(&topic->local.header->sleepers, __ATOMIC_RELAXED))
        return BH_OK;
    /* More than one call only if another publisher has been stopped short of its own. */
    uint32_t calls = 0;
    int status;
    do
        status = backend_topic_sync(topic);
    while (RARELY(status > 0) && ++calls < topic->info.local_slots);
    return status < 0 ? status : BH_OK;
}

INLINE int bh_publish(struct bh_topic *topic, const void *message, size_t bytes)
{
    if (RARELY(topic->role != BH_PUBLISHER))
        return BH_E_INVALID;
    if (RARELY(bytes > topic->local.shape.message_bytes))
        return BH_E_SIZE;
    fault_early(message, bytes);
    struct bh_envelope envelope = {now_ticks(), (uint32_t)bytes, topic->info.partition};
    backend_begin_publish();
    int status = ring_publish(&topic->local, &envelope, message);
    if (status == BH_OK)
        status = announce(topic);
    backend_end_publish();
    return status;
}

/* The incoming ring repeats this partition's own messages, which the local ring has delivered. */
static INLINE int read_once(struct bh_topic *topic, bool incoming, struct bh_envelope *envelope,
                            void *message, size_t capacity)
{
    if (!incoming)
        return ring_read(&topic->local, &topic->local_reader, envelope, message, capacity);
    int result = ring_read(&topic->incoming, &topic->incoming_reader, envelope, message, capacity);
    bool is_own = (result >= 0 || result == BH_E_SIZE) && envelope->sender == topic->info.partition;
    return RARELY(is_own) ? BH_E_BUSY : result;
}

static int read_from(struct bh_topic *topic, bool incoming, struct bh_envelope *envelope,
                     void *message, size_t capacity)
{
    const struct ring *ring = incoming ? &topic->incoming : &topic->local;
    for (uint32_t attempt = 0; ring->header && attempt <= ring->shape.slots; attempt++) {
        int result = read_once(topic, incoming, envelope, message, capacity);
        if (result != BH_E_BUSY)
            return result;
    }
    return BH_E_EMPTY;
}

static APART int receive_from_either(struct bh_topic *topic, void *message, size_t capacity,
                                     struct bh_message_info *info)
{
    if (topic->role != BH_SUBSCRIBER)
        return BH_E_INVALID;
    /* The rings take turns, so that neither can starve the other. */
    bool first = topic->incoming_first = !topic->incoming_first;
    struct bh_envelope envelope;
    int result = read_from(topic, first, &envelope, message, capacity);
    if (result == BH_E_EMPTY)
        result = read_from(topic, !first, &envelope, message, capacity);
    if (result < 0)
        return result;

    if (info)
        *info = (struct bh_message_info){ns_from_ticks(envelope.sent_ticks), envelope.sender,
                                         topic->local_reader.lost + topic->incoming_reader.lost};
    if (topic->info.flags & BH_TOPIC_TIMED)
        backend_topic_received(topic, &envelope);
    return result;
}

INLINE int bh_receive(struct bh_topic *topic, void *message, size_t capacity,
                      struct bh_message_info *info)
{
    struct bh_envelope envelope;
    int result = BH_E_BUSY;
    if (!info && topic->only == BH_ONLY_LOCAL)
        result = read_once(topic, false, &envelope, message, capacity);
    else if (!info && topic->only == BH_ONLY_INCOMING)
        result = read_once(topic, true, &envelope, message, capacity);
    return RARELY(result == BH_E_BUSY) ? receive_from_either(topic, message, capacity, info)
                                       : result;
}

uint32_t bh_own_sender(const struct bh_topic *topic)
{
    return topic->info.partition;
}

static INLINE bool has_message(const struct bh_topic *topic)
{
    return (topic->local.header && ring_has_unread(&topic->local, &topic->local_reader)) ||
           (topic->incoming.header && ring_has_unread(&topic->incoming, &topic->incoming_reader));
}

static bool has_input(struct bh_source *source)
{
    if (source->kind)
        return source->kind->has_news(source);
    return source->is_topic ? has_message((struct bh_topic *)source)
                            : backend_device_has_input(source);
}

/* One that is ended in its sleep stays counted, which only costs the publishers a call. */
static void count_sleeper(struct bh_source *const sources[], size_t count, int64_t change)
{
    for (size_t i = 0; i < count; i++) {
        struct bh_topic *topic = (struct bh_topic *)sources[i];
        if (sources[i]->is_topic && topic->local.header)
            __atomic_add_fetch(&topic->local.header->sleepers, change, __ATOMIC_RELAXED);
    }
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

static int sleep_once(struct bh_source *const sources[], size_t count, uint64_t deadline_ticks)
{
    struct bh_source *heard[BH_MAX_WAIT];
    size_t heard_count = 0;
    uint64_t sooner_ns = BH_NEVER;
    for (size_t i = 0; i < count; i++)
        if (!sources[i]->kind || sources[i]->kind->before_sleep(sources[i], &sooner_ns))
            heard[heard_count++] = sources[i];
    if (sooner_ns != BH_NEVER && ticks_from_ns(sooner_ns) < deadline_ticks)
        deadline_ticks = ticks_from_ns(sooner_ns);
    int status = sooner_ns ? backend_sleep(heard, heard_count, deadline_ticks) : BH_OK;
    for (size_t i = 0; i < count; i++)
        if (sources[i]->kind)
            sources[i]->kind->after_sleep(sources[i], status == BH_OK);
    return status;
}

static int sleep_for_input(struct bh_source *const sources[], size_t count, uint64_t deadline_ticks)
{
    for (;;) {
        for (size_t i = 0; i < count; i++)
            if (has_input(sources[i]))
                return (int)i;
        if (now_ticks() >= deadline_ticks)
            return BH_E_TIMEOUT;
        int status = sleep_once(sources, count, deadline_ticks);
        if (status < 0 && status != BH_E_TIMEOUT)
            return status;
    }
}

static APART int wait_for_any(struct bh_source *const sources[], size_t count, uint64_t deadline_ns)
{
    if (count > BH_MAX_WAIT)
        return BH_E_INVALID;
    count_sleeper(sources, count, 1);
    int result = sleep_for_input(sources, count, ticks_from_ns(deadline_ns));
    count_sleeper(sources, count, -1);
    for (size_t i = 0; i < count; i++)
        if (sources[i]->kind)
            sources[i]->kind->end_wait(sources[i]);
    return result;
}

/* A topic that only other partitions publish to needs no count of its sleepers. */
static INLINE int wait_for_incoming(struct bh_topic *topic, uint64_t deadline_ns)
{
    while (!ring_has_unread(&topic->incoming, &topic->incoming_reader)) {
        uint64_t deadline_ticks = deadline_ns == BH_NEVER ? UINT64_MAX : ticks_from_ns(deadline_ns);
        if (deadline_ns != BH_NEVER && now_ticks() >= deadline_ticks)
            return BH_E_TIMEOUT;
        int status = backend_sleep((struct bh_source *[]){&topic->source}, 1, deadline_ticks);
        if (RARELY(status < 0 && status != BH_E_TIMEOUT))
            return status;
    }
    return 0;
}

INLINE int bh_wait(struct bh_source *const sources[], size_t count, uint64_t deadline_ns)
{
    struct bh_topic *topic = count == 1 && sources[0]->is_topic ? (void *)sources[0] : NULL;
    return topic && topic->only == BH_ONLY_INCOMING ? wait_for_incoming(topic, deadline_ns)
                                                    : wait_for_any(sources, count, deadline_ns);
}
