/* Read-ahead and write-behind: a circular buffer in an arena, and one chain of operations on it.
 * Data lies from `head` to `tail`. The chain moves one of them, and the caller the other. */
#include <string.h>

#include "lib/io/io.h"

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t data_bytes(const struct bh_stream *stream)
{
    return LOAD(stream->tail) - LOAD(stream->head);
}

static uint8_t *place(const struct bh_stream *stream, uint64_t index)
{
    return stream->arena.memory + index % stream->arena.bytes;
}

static size_t unbroken(const struct bh_stream *stream, uint64_t index, size_t bytes)
{
    return least(bytes, stream->arena.bytes - index % stream->arena.bytes);
}

/* Half the buffer at a time, so that the caller can work on the other half. */
static bool plan(const struct bh_stream *stream, struct bh_io_op *op)
{
    size_t half = stream->arena.bytes / 2, bytes = data_bytes(stream);
    if (stream->writes ? !bytes : bytes > half || stream->is_at_end)
        return false;
    if (stream->writes)
        *op = bh_io_write(stream->descriptor, place(stream, stream->head),
                          unbroken(stream, stream->head, least(bytes, half)), stream->offset);
    else
        *op = bh_io_read(stream->descriptor, place(stream, stream->tail),
                         unbroken(stream, stream->tail, half), stream->offset);
    return true;
}

static bool advance(struct bh_promise *promise, struct bh_io_op *next)
{
    struct bh_stream *stream = promise->context;
    if (stream->writes && !promise->result)
        promise->result = -EIO; /* or Linux could keep the chain going for ever */
    if (promise->result < 0)
        return false;
    uint64_t *index = stream->writes ? &stream->head : &stream->tail;
    STORE(*index, *index + (uint64_t)promise->result);
    if (stream->offset != BH_IO_HERE)
        stream->offset = (int64_t)((uint64_t)stream->offset + (uint64_t)promise->result);
    stream->is_at_end = !promise->result;
    return plan(stream, next);
}

struct view {
    size_t bytes;
    int64_t error;
    bool is_at_end;
    uint32_t seen;
};

/* Starts the chain if it has stopped and has work. Too many operations only put that off. */
static struct view move_on(struct bh_stream *stream)
{
    struct bh_promise *promise = &stream->promise;
    struct bh_io_op op;
    io_lock();
    if (!promise->pending) {
        if (promise->result < 0 && promise->result != -ENOBUFS)
            stream->error = promise->result;
        promise->result = 0;
        int status = !stream->error && plan(stream, &op) ? io_submit(promise, &op) : BH_OK;
        if (status < 0 && status != BH_E_LIMIT) {
            stream->error = promise->result;
            promise->result = 0;
        }
    }
    struct view view = {data_bytes(stream), stream->error, stream->is_at_end, io.news};
    io_unlock();
    return view;
}

/* Until there is an error or an end, or the data is within those bounds. */
static int await_data(struct bh_stream *stream, size_t least_bytes, size_t most_bytes,
                      struct view *view, uint64_t deadline_ns)
{
    if (!stream->arena.memory)
        return BH_E_INVALID;
    for (bool is_late = false;;) {
        *view = move_on(stream);
        if (view->error || view->is_at_end ||
            (view->bytes >= least_bytes && view->bytes <= most_bytes))
            return BH_OK;
        int status = io_wait_again(view->seen, deadline_ns, &is_late);
        if (status < 0)
            return status;
    }
}

static int open_stream(struct bh_stream *stream, bool writes, int descriptor, int64_t offset,
                       size_t buffer_bytes, uint64_t deadline_ns)
{
    *stream = (struct bh_stream){.promise = {.then = advance, .context = stream},
                                 .descriptor = descriptor,
                                 .writes = writes,
                                 .offset = offset};
    int status = offset < BH_IO_HERE ? BH_E_INVALID
                                     : bh_arena_open(&stream->arena, buffer_bytes, deadline_ns);
    if (status == BH_OK)
        move_on(stream);
    return status;
}

int bh_stream_open_reader(struct bh_stream *stream, int descriptor, int64_t offset,
                          size_t buffer_bytes, uint64_t deadline_ns)
{
    return open_stream(stream, false, descriptor, offset, buffer_bytes, deadline_ns);
}

int bh_stream_open_writer(struct bh_stream *stream, int descriptor, int64_t offset,
                          size_t buffer_bytes, uint64_t deadline_ns)
{
    return open_stream(stream, true, descriptor, offset, buffer_bytes, deadline_ns);
}

int64_t bh_stream_read(struct bh_stream *stream, void *data, size_t capacity, uint64_t deadline_ns)
{
    struct view view;
    int status = stream->writes ? BH_E_INVALID
                                : await_data(stream, capacity > 0, SIZE_MAX, &view, deadline_ns);
    if (status < 0 || !capacity)
        return bh_io_errno(status);
    if (!view.bytes) { /* The chain has stopped, and the next read starts it again. */
        stream->error = 0;
        stream->is_at_end = false;
        return view.error;
    }
    size_t bytes = least(view.bytes, capacity), first = unbroken(stream, stream->head, bytes);
    memcpy(data, place(stream, stream->head), first);
    memcpy((uint8_t *)data + first, stream->arena.memory, bytes - first);
    STORE(stream->head, stream->head + bytes);
    if (view.bytes - bytes <= stream->arena.bytes / 2)
        move_on(stream);
    return (int64_t)bytes;
}

int64_t bh_stream_write(struct bh_stream *stream, const void *data, size_t bytes,
                        uint64_t deadline_ns)
{
    if (!stream->writes)
        return -EINVAL;
    if (!bh_io_is_settled(&stream->promise))
        bh_io_poll();
    size_t done = 0;
    for (;;) {
        struct view view = {0};
        size_t most_bytes = stream->arena.bytes - (done < bytes);
        int status = await_data(stream, 0, most_bytes, &view, deadline_ns);
        int64_t error = status < 0 ? bh_io_errno(status) : view.error;
        if (error || done == bytes)
            return done ? (int64_t)done : error;
        size_t room = stream->arena.bytes - view.bytes;
        size_t step = unbroken(stream, stream->tail, least(room, bytes - done));
        memcpy(place(stream, stream->tail), (const uint8_t *)data + done, step);
        STORE(stream->tail, stream->tail + step);
        done += step;
    }
}

int64_t bh_stream_flush(struct bh_stream *stream, uint64_t deadline_ns)
{
    struct view view;
    int status = stream->writes ? await_data(stream, 0, 0, &view, deadline_ns) : BH_E_INVALID;
    return status < 0 ? bh_io_errno(status) : view.error;
}

int64_t bh_stream_close(struct bh_stream *stream, uint64_t deadline_ns)
{
    int64_t result =
        stream->writes && stream->arena.memory ? bh_stream_flush(stream, deadline_ns) : 0;
    bh_io_abandon(&stream->promise);
    bh_arena_close(&stream->arena);
    return result;
}
