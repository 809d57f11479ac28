/* Topics and their firewall.
 *
 * A port is one partition's side of a topic. Its enclaves publish into the port's own ring, and
 * the kernel passes each message, within the permitted rate, to the topic's one ring that other
 * partitions can only read. Topics and ports are made at boot and never freed, so no later shortage
 * can keep two honest partitions from talking. directory.h gives them their names. */
#pragma once
#include "kernel/core/task.h"
#include "lib/ring/ring.h"

struct port {
    struct topic *topic; /* NULL while it is spare */
    struct partition *partition;
    struct bh_topic_info info;
    struct beacon beacon;
    struct ring local;
    struct ring_reader outgoing;
    uint64_t interval_ticks, burst_ticks;
    /* Linux only. */
    struct share *share;
    struct ring copy;
    struct ring_reader delivered;
    uint64_t copied;
    struct chore delivering;
    /* The directory's. */
    uint32_t handles;
    struct port *next_spare;
};

struct topic {
    struct lock lock; /* guards the ring, the list of ports and their readers */
    const struct bh_topic_rule *rule;
    struct ring incoming;
    uint64_t passed; /* messages, into that ring */
    struct port *ports[BH_MAX_PARTITIONS];
    /* The rate limit: a message passes unless its sender's schedule has run too far ahead of the
     * clock. It is kept here, so that closing and opening again gains nothing. */
    uint64_t scheduled_ticks[BH_MAX_PARTITIONS];
};

/* Made of enum bh_role. */
unsigned topic_roles(const struct bh_topic_rule *rule, const struct partition *partition);

/* Both only at boot. */
void topic_init(struct topic *topic, const struct bh_topic_rule *rule, struct partition *payer);
struct port *port_make(const struct bh_topic_rule *rule, struct partition *partition,
                       uint32_t number);

void topic_join(struct topic *topic, struct port *port);
void topic_leave(struct port *port);

int topic_map(const struct port *port, struct space *space, uint64_t page, user_addr address);

/* Wakes the port's own subscribers, and passes one message on. Returns 1 if more are waiting. */
int topic_sync(struct port *port, uint8_t program);

/* Linux cannot see secure memory, so it gives the port a share for its own ring and for a copy of
 * the topic's. delivery.h fills the copy, and rings the doorbell only while
 * the copy's header has `sleepers`. */
int topic_attach(struct port *port, struct thread *linux_thread, uint64_t share_number);
void topic_detach(struct port *port);
