/* Both ends of a timed exchange of messages. A request that is shorter than a word ends a series,
 * and names its benchmark. */
#pragma once
#include <bulkhead.h>

#include "benchmarks.h"
#include "monitor-calls/stamp.h"
#include "payload.h"

struct link {
    struct bh_topic out, in;
};

static uint64_t payload[LARGE_BYTES / sizeof(uint64_t)];

static inline bool link_open(struct link *link, const char *out, const char *in)
{
    return bh_advertise(&link->out, out) == BH_OK && bh_subscribe(&link->in, in) == BH_OK;
}

/* The size of the next message. */
static inline int link_next(struct link *link, void *message, size_t capacity, uint64_t deadline_ns)
{
    int status = bh_wait((struct bh_source *[]){&link->in.source}, 1, deadline_ns);
    return status < 0 ? status : bh_receive(&link->in, message, capacity, NULL);
}

static inline uint64_t compose(uint64_t before, size_t bytes)
{
    return compose_in(payload, before, bytes);
}

static inline void note_sample(enum benchmark benchmark, uint64_t ticks)
{
    bh_note(NOTE_SAMPLE + benchmark, (int64_t)ticks);
}

/* `pace` sleeps until a sample is due. */
static inline void time_round_trips(enum benchmark benchmark, struct link *link, size_t bytes,
                                    void (*pace)(void))
{
    uint64_t sent = 0;
    int64_t wrong = 0;
    for (unsigned sample = 0; sample < SAMPLES && !wrong; sample++) {
        sent = compose(sent, bytes);
        pace();
        uint64_t deadline_ns = bh_now_ns() + BH_SECOND, began = stamp();
        int status = bh_publish(&link->out, payload, bytes);
        int reply_bytes = link_next(link, payload, 0, deadline_ns);
        note_sample(benchmark, stamp() - began);
        wrong += status != BH_OK || reply_bytes != 0;
    }
    pace();
    wrong += bh_publish(&link->out, &(uint8_t){benchmark}, 1) != BH_OK ||
             link_next(link, payload, 0, bh_now_ns() + BH_SECOND) != 0;
    bh_note(NOTE_SENT + benchmark, (int64_t)sent);
    bh_note(NOTE_WRONG + benchmark, wrong);
}

/* Answers each request with an empty reply, and returns only on a failure. */
static inline int echo(const char *requests, const char *replies)
{
    struct link link;
    if (!link_open(&link, replies, requests))
        return 1;
    for (uint64_t read = 0;;) {
        int bytes = link_next(&link, payload, sizeof payload, BH_NEVER);
        if (bytes < 0)
            return 2;
        if ((size_t)bytes >= sizeof read) {
            read = checksum(read, payload, (size_t)bytes);
        } else {
            bh_note(NOTE_READ + (uint8_t)payload[0], (int64_t)read);
            read = 0;
        }
        if (bh_publish(&link.out, payload, 0) != BH_OK)
            return 3;
    }
}
