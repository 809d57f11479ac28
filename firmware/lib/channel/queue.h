/* One direction of a channel: a ring of records, each a length and then that many bytes.
 *
 * Each end keeps its own index in private, and only shows it in the shared header. It reads the
 * other's once, and checks the copy. So no call loops, or touches more than the ring, whatever the
 * other end writes. An index moves only when a whole record has been written or read. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { QUEUE_ALIGN = 8 }; /* of records, and the size of the length that starts each */

/* All zero is an empty queue. The records follow it. */
struct queue_header {
    _Alignas(64) uint32_t written; /* offsets into the records */
    _Alignas(64) uint32_t read;
    uint32_t wants_bell; /* the reader is about to sleep */
};

/* A channel's first half is the queue to the enclave, and its second the queue to the client. One
 * word stays free, to tell a full queue from an empty one. */
#define QUEUE_MESSAGE_BYTES(channel_bytes)                                                         \
    ((size_t)(channel_bytes) / 2 - sizeof(struct queue_header) - 2 * (size_t)QUEUE_ALIGN)

struct queue {
    struct queue_header *header;
    uint32_t capacity; /* in bytes, of the records */
    uint32_t own;      /* `written` for the writer, `read` for the reader */
};

/* These carry on where that end last stopped. `bytes` is a multiple of QUEUE_ALIGN. */
void queue_attach_writer(struct queue *queue, void *memory, size_t bytes);
void queue_attach_reader(struct queue *queue, void *memory, size_t bytes);

/* With the statuses of bh_channel_send and bh_channel_receive. */
int queue_write(struct queue *queue, const void *message, size_t bytes);
int queue_read(struct queue *queue, void *message, size_t capacity);

bool queue_has_unread(const struct queue *reader);

/* A reader that asks and then finds nothing unread, and a writer that writes and then looks, cannot
 * miss each other. */
void queue_ask_for_bell(struct queue *reader, bool wants);
bool queue_needs_bell(const struct queue *writer);
