/* Messages between the two ends of a channel in the rules: one Linux program, and one enclave.
 *
 * A program is an end of at most one channel, and the build then defines BH_CHANNEL_BYTES, its
 * size. Messages arrive whole, once and in order. They wait in the channel for an end that has yet
 * to start, or to start again, and one that an end was still writing as it died is never seen.
 * Only bh_channel_wait blocks. A channel is for one caller at a time. */
#pragma once
#include "bulkhead.h"
#include "lib/channel/queue.h"

/* The largest message, which is a little under half of the channel. */
#define BH_CHANNEL_MESSAGE_BYTES QUEUE_MESSAGE_BYTES(BH_CHANNEL_BYTES)

/* Its fields are private, but that `source` can be given to bh_wait. */
struct bh_channel {
    struct bh_source source;
    struct queue outgoing, incoming;
    bool is_attached;
};

/* Once in a program's life. It does not wait for the other end. */
int bh_channel_open(struct bh_channel *channel);

/* BH_E_BUSY while there is no room, and BH_E_SIZE if there never will be. BH_E_ADDRESS for a
 * guarded client's buffer outside its own memory, or an enclave's inside the channel. BH_E_GONE in
 * an enclave while Linux has lent no memory to a channel that is not guarded. */
int bh_channel_send(struct bh_channel *channel, const void *message, size_t bytes);

/* Returns the next message's size, or BH_E_EMPTY. One larger than `capacity` is passed over with
 * BH_E_SIZE. BH_E_FORMAT if the other end wrote what is no message, and all that waited is then
 * dropped. BH_E_ADDRESS as above. */
int bh_channel_receive(struct bh_channel *channel, void *message, size_t capacity);

/* BH_OK once there is something to receive, or BH_E_TIMEOUT. */
int bh_channel_wait(struct bh_channel *channel, uint64_t deadline_ns);
