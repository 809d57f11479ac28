/* SPDX-License-Identifier: GPL-2.0 */
/* One topic, which all of Linux's processes and modules that have it open share. */
#pragma once
#include "abi/ring.h"
#include "module.h"

struct topic {
    struct list_head link;
    char name[BH_NAME_BYTES];
    unsigned int users;
    int handle, share;
    struct bh_topic_info info;
    void *rings;
    size_t bytes;
    struct bh_ring_header *copy; /* NULL if nothing comes in */
    u64 announced;               /* of the copy's messages, by the doorbell */
    atomic_t published;
    wait_queue_head_t sleepers;
};

/* The request is that of BULKHEAD_OPEN_TOPIC, on the heap. After NULL its result says why. */
struct topic *topic_hold(struct bulkhead_request *request);
void topic_put(struct topic *topic);

/* Follows each publish. Returns the secure kernel's answer. */
static inline int topic_announce(struct topic *topic, u8 program)
{
    int status = BH_OK;
    if (topic->info.crosses)
        status = secure_call_as(program, BH_CALL_TOPIC_SYNC, topic->handle, 0, 0);
    atomic_inc(&topic->published);
    if (wq_has_sleeper(&topic->sleepers))
        wake_up_interruptible(&topic->sleepers);
    return status;
}
