#include "lib/channel/queue.h"

#include <string.h>

#include "abi/status.h"
#include "lib/ring/copy.h"

static uint8_t *records(const struct queue *queue)
{
    return (uint8_t *)(queue->header + 1);
}

static bool is_offset(const struct queue *queue, uint32_t offset)
{
    return offset < queue->capacity && offset % QUEUE_ALIGN == 0;
}

/* By less than the capacity. */
static uint32_t advance(const struct queue *queue, uint32_t offset, size_t bytes)
{
    size_t sum = offset + bytes;
    return (uint32_t)(sum < queue->capacity ? sum : sum - queue->capacity);
}

static uint32_t distance(const struct queue *queue, uint32_t from, uint32_t to)
{
    return to >= from ? to - from : to + queue->capacity - from;
}

static size_t record_bytes(size_t message_bytes)
{
    return QUEUE_ALIGN + (message_bytes + QUEUE_ALIGN - 1) / QUEUE_ALIGN * QUEUE_ALIGN;
}

static uint64_t *length_at(const struct queue *queue, uint32_t offset)
{
    return (uint64_t *)(records(queue) + offset);
}

static void show(struct queue *queue, uint32_t *index, uint32_t offset)
{
    queue->own = offset;
    __atomic_store_n(index, offset, __ATOMIC_RELEASE);
}

static void attach(struct queue *queue, struct queue_header *header, size_t bytes, uint32_t *index)
{
    *queue = (struct queue){header, (uint32_t)(bytes - sizeof *header), 0};
    uint32_t offset = __atomic_load_n(index, __ATOMIC_RELAXED);
    show(queue, index, is_offset(queue, offset) ? offset : 0);
}

void queue_attach_writer(struct queue *queue, void *memory, size_t bytes)
{
    struct queue_header *header = memory;
    attach(queue, header, bytes, &header->written);
}

void queue_attach_reader(struct queue *queue, void *memory, size_t bytes)
{
    struct queue_header *header = memory;
    attach(queue, header, bytes, &header->read);
    queue_ask_for_bell(queue, false);
}

int queue_write(struct queue *queue, const void *message, size_t bytes)
{
    if (RARELY(bytes > queue->capacity - 2 * QUEUE_ALIGN))
        return BH_E_SIZE;
    uint32_t read = __atomic_load_n(&queue->header->read, __ATOMIC_ACQUIRE);
    if (RARELY(!is_offset(queue, read) ||
               distance(queue, read, queue->own) + record_bytes(bytes) >= queue->capacity))
        return BH_E_BUSY;
    __atomic_store_n(length_at(queue, queue->own), bytes, __ATOMIC_RELAXED);
    uint32_t start = advance(queue, queue->own, QUEUE_ALIGN);
    size_t first = bytes < queue->capacity - start ? bytes : queue->capacity - start;
    ring_copy(records(queue) + start, message, first);
    if (first < bytes)
        ring_copy(records(queue), (const uint8_t *)message + first, bytes - first);
    show(queue, &queue->header->written, advance(queue, queue->own, record_bytes(bytes)));
    return BH_OK;
}

int queue_read(struct queue *queue, void *message, size_t capacity)
{
    uint32_t written = __atomic_load_n(&queue->header->written, __ATOMIC_ACQUIRE);
    if (written == queue->own)
        return BH_E_EMPTY;
    if (RARELY(!is_offset(queue, written))) {
        /* Mended, or a reader that waits would never sleep again. */
        __atomic_store_n(&queue->header->written, queue->own, __ATOMIC_RELAXED);
        return BH_E_FORMAT;
    }
    uint64_t bytes = __atomic_load_n(length_at(queue, queue->own), __ATOMIC_RELAXED);
    if (RARELY(bytes > distance(queue, queue->own, written) - QUEUE_ALIGN)) {
        show(queue, &queue->header->read, written);
        return BH_E_FORMAT;
    }
    if (bytes <= capacity) {
        uint32_t start = advance(queue, queue->own, QUEUE_ALIGN);
        size_t first = bytes < queue->capacity - start ? bytes : queue->capacity - start;
        ring_copy(message, records(queue) + start, first);
        if (first < bytes)
            ring_copy((uint8_t *)message + first, records(queue), bytes - first);
    }
    show(queue, &queue->header->read, advance(queue, queue->own, record_bytes(bytes)));
    return bytes <= capacity ? (int)bytes : BH_E_SIZE;
}

bool queue_has_unread(const struct queue *reader)
{
    return __atomic_load_n(&reader->header->written, __ATOMIC_RELAXED) != reader->own;
}

void queue_ask_for_bell(struct queue *reader, bool wants)
{
    __atomic_store_n(&reader->header->wants_bell, wants, __ATOMIC_RELAXED);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

/* Only the reader withdraws its wish, so a writer that dies here leaves it for the next. */
bool queue_needs_bell(const struct queue *writer)
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    return __atomic_load_n(&writer->header->wants_bell, __ATOMIC_RELAXED);
}
