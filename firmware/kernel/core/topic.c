#include "kernel/core/topic.h"

#include "kernel/core/delivery.h"
#include "kernel/core/page.h"
#include "kernel/core/share.h"
#include "kernel/core/trace.h"

static struct ring_shape incoming_shape(const struct bh_topic_rule *rule)
{
    return (struct ring_shape){rule->slots, 1, rule->message_bytes};
}

static struct ring_shape local_shape(const struct bh_topic_rule *rule, uint8_t partition)
{
    const struct bh_publisher_rule *publisher = &rule->publishers[partition];
    return (struct ring_shape){publisher->slots, publisher->spares, rule->message_bytes};
}

static uint32_t ring_pages(struct ring_shape shape)
{
    return (uint32_t)pages_for(ring_bytes(shape));
}

static void reserve_ring(struct ring *ring, struct partition *payer, struct ring_shape shape)
{
    ring_attach(ring, pages_reserve(&payer->account, ring_pages(shape)), shape);
}

unsigned topic_roles(const struct bh_topic_rule *rule, const struct partition *partition)
{
    return (rule->publishers[partition->id].interval_us ? BH_PUBLISHER : 0) |
           (rule->subscribers & BIT(partition->id) ? BH_SUBSCRIBER : 0);
}

void topic_init(struct topic *topic, const struct bh_topic_rule *rule, struct partition *payer)
{
    *topic = (struct topic){.lock.rank = RANK_CHANNEL, .rule = rule};
    if (rule->slots)
        reserve_ring(&topic->incoming, payer, incoming_shape(rule));
}

struct port *port_make(const struct bh_topic_rule *rule, struct partition *partition,
                       uint32_t number)
{
    unsigned roles = topic_roles(rule, partition);
    struct port *port = slab_alloc(&partition->account, sizeof *port);
    if (!port)
        panic("a partition's memory is too small for its topics");
    port->partition = partition;
    beacon_init(&port->beacon, partition);
    chore_init(&port->delivering, deliver);
    port->info = (struct bh_topic_info){
        .topic = (uint32_t)(rule - rules->topics),
        .port = number,
        .partition = partition->id,
        .flags = rule->flags,
        .message_bytes = rule->message_bytes,
    };
    if (roles & BH_SUBSCRIBER && rule->slots) {
        port->info.incoming_slots = rule->slots;
        port->info.incoming_pages = ring_pages(incoming_shape(rule));
    }
    if (roles & BH_PUBLISHER) {
        const struct bh_publisher_rule *publisher = &rule->publishers[partition->id];
        struct ring_shape shape = local_shape(rule, partition->id);
        port->info.crosses = rule->slots && rule->subscribers & ~BIT(partition->id);
        port->info.local_slots = shape.slots;
        port->info.local_spares = shape.spares;
        port->info.local_pages = ring_pages(shape);
        port->interval_ticks = ticks_from_us(publisher->interval_us);
        port->burst_ticks = (publisher->burst - 1) * port->interval_ticks;
        if (partition != linux_partition())
            reserve_ring(&port->local, partition, shape);
    }
    return port;
}

void topic_join(struct topic *topic, struct port *port)
{
    HOLD(&topic->lock);
    __atomic_store_n(&port->topic, topic, __ATOMIC_RELAXED);
    topic->ports[port->partition->id] = port;
    /* What is left in its ring was meant for another name. */
    if (port->local.header)
        ring_join(&port->local, &port->outgoing);
}

void topic_leave(struct port *port)
{
    if (port->share)
        topic_detach(port);
    struct topic *topic = port->topic;
    HOLD(&topic->lock);
    topic->ports[port->partition->id] = NULL;
    __atomic_store_n(&port->topic, NULL, __ATOMIC_RELAXED);
}

int topic_map(const struct port *port, struct space *space, uint64_t page, user_addr address)
{
    if (page < port->info.local_pages)
        return space_map_borrowed(space, address, (uint8_t *)port->local.header + page * PAGE_BYTES,
                                  BH_READ | BH_WRITE);
    page -= port->info.local_pages;
    if (page >= port->info.incoming_pages)
        return BH_E_INVALID;
    return space_map_borrowed(space, address,
                              (uint8_t *)port->topic->incoming.header + page * PAGE_BYTES, BH_READ);
}

static uint64_t *schedule_of(const struct port *port)
{
    return &port->topic->scheduled_ticks[port->info.partition];
}

static bool within_rate(const struct port *port, uint64_t now)
{
    return *schedule_of(port) <= now + port->burst_ticks;
}

/* The one copy. Returns the message's size. */
static int forward(struct topic *topic, struct port *port)
{
    const struct ring *incoming = &topic->incoming;
    uint64_t now = arch_now();
    struct bh_envelope claimed;
    if (RARELY(!within_rate(port, now))) {
        int passed_over = ring_read(&port->local, &port->outgoing, &claimed, &claimed, 0);
        return passed_over == BH_E_EMPTY ? BH_E_EMPTY : BH_E_RATE;
    }

    struct ring_draft draft = ring_solo_draft(incoming, topic->passed);
    int bytes = ring_read(&port->local, &port->outgoing, &claimed, draft.payload,
                          incoming->shape.message_bytes);
    if (RARELY(bytes < 0))
        return bytes;
    *draft.envelope = (struct bh_envelope){now, (uint32_t)bytes, port->partition->id};
    ring_solo_commit(incoming, &draft, topic->passed++);
    *schedule_of(port) = max(*schedule_of(port), now) + port->interval_ticks;
    return bytes;
}

static INLINE void announce(struct port *port)
{
    if (port->copy.header)
        chore_request(port->partition->server, &port->delivering);
    else
        beacon_raise(&port->beacon);
}

INLINE int topic_sync(struct port *port, uint8_t program)
{
    struct topic *topic = port->topic;
    HOLD(&topic->lock);
    if (!port->local.header)
        return BH_E_DENIED;
    uint32_t subscribers = topic->rule->subscribers, own = 1U << port->info.partition;
    if (subscribers & own && !port->share) /* Linux wakes its own. */
        beacon_raise(&port->beacon);
    if (!port->info.crosses)
        return 0;

    int bytes = forward(topic, port);
    if (bytes == BH_E_RATE)
        return bytes;
    if (bytes >= 0) {
        trace_quickly(port->partition, program, BH_EVENT_MESSAGE, port->info.topic, (uint64_t)bytes,
                      0);
        for (uint32_t left = port->share ? subscribers : subscribers & ~own; left; left &= left - 1)
            if (topic->ports[__builtin_ctz(left)])
                announce(topic->ports[__builtin_ctz(left)]);
    }
    return ring_has_unread(&port->local, &port->outgoing);
}

int topic_attach(struct port *port, struct thread *linux_thread, uint64_t share_number)
{
    struct share *share = share_hold(share_number);
    if (!share)
        return BH_E_INVALID;
    const struct bh_topic_info *info = &port->info;
    if (share->extents[0].pages < (uint64_t)info->local_pages + info->incoming_pages) {
        share_release(share);
        return BH_E_SIZE;
    }

    struct topic *topic = port->topic;
    HOLD(&topic->lock);
    if (port->share)
        share_release(port->share);
    port->share = share;
    uint8_t *memory = arch_virtual(share->extents[0].address);
    if (info->local_pages) {
        ring_attach(&port->local, memory, local_shape(topic->rule, port->partition->id));
        port->outgoing = (struct ring_reader){0};
    }
    if (info->incoming_pages) {
        ring_attach(&port->copy, memory + info->local_pages * PAGE_BYTES, topic->incoming.shape);
        ring_join(&topic->incoming, &port->delivered);
        port->copied = 0;
        signal_set_doorbell(beacon_for(&port->beacon, linux_thread), linux_thread);
    }
    return BH_OK;
}

void topic_detach(struct port *port)
{
    HOLD(&port->topic->lock);
    if (!port->share)
        return;
    share_release(port->share);
    port->share = NULL;
    port->local.header = port->copy.header = NULL;
    signal_set_doorbell(&port->beacon.signals[0], NULL);
}
