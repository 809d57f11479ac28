/* Multishot accept. The queue has a place for every descriptor, so only a lie can overfill it. */
#include "lib/io/io.h"

static struct bh_io_op accept_all(const struct bh_io_listener *listener)
{
    struct bh_io_op op = bh_io_accept(listener->socket, listener->flags);
    op.modifiers = IORING_ACCEPT_MULTISHOT;
    return op;
}

/* Linux may end the series after any connection, so each one asks for it again. */
static bool enqueue(struct bh_promise *promise, struct bh_io_op *next)
{
    struct bh_io_listener *listener = promise->context;
    if (promise->result < 0)
        return false;
    if (listener->tail - listener->head == BH_PROXY_DESCRIPTORS) {
        io.counts.lies++;
        promise->result = BH_IO_LIE;
        return false;
    }
    listener->accepted[listener->tail % BH_PROXY_DESCRIPTORS] = (uint16_t)promise->result;
    STORE(listener->tail, listener->tail + 1);
    *next = accept_all(listener);
    return true;
}

static int begin(struct bh_io_listener *listener)
{
    struct bh_io_op op = accept_all(listener);
    return io_submit(&listener->promise, &op);
}

int bh_io_listener_open(struct bh_io_listener *listener, int socket, int flags)
{
    listener->promise = (struct bh_promise){.then = enqueue, .context = listener};
    listener->socket = socket;
    listener->flags = flags;
    listener->head = listener->tail = 0;
    io_lock();
    listener->connection = io.counts.connections;
    int status = begin(listener);
    io_unlock();
    return status;
}

bool bh_io_listener_is_ready(const struct bh_io_listener *listener)
{
    return listener->head != LOAD(listener->tail) || bh_io_is_settled(&listener->promise);
}

/* Its descriptors mean nothing to a later proxy. */
static bool is_lost(const struct bh_io_listener *listener)
{
    return io.state != BH_IO_CONNECTED || listener->connection != io.counts.connections;
}

static bool take(struct bh_io_listener *listener, int64_t *result)
{
    if (is_lost(listener)) {
        *result = BH_IO_LOST;
    } else if (listener->head != listener->tail) {
        *result = listener->accepted[listener->head++ % BH_PROXY_DESCRIPTORS];
    } else if (!listener->promise.pending) {
        *result = listener->promise.result;
        begin(listener);
    } else {
        return false;
    }
    return true;
}

int64_t bh_io_listener_next(struct bh_io_listener *listener, uint64_t deadline_ns)
{
    for (bool is_late = false;;) {
        int64_t result;
        io_lock();
        bool has_one = take(listener, &result);
        uint32_t seen = io.news;
        io_unlock();
        if (has_one)
            return result;
        int status = io_wait_again(seen, deadline_ns, &is_late);
        if (status < 0)
            return bh_io_errno(status);
    }
}

void bh_io_listener_close(struct bh_io_listener *listener)
{
    io_lock();
    io_abandon(&listener->promise);
    while (listener->head != listener->tail && !is_lost(listener))
        io_discard_descriptor(listener->accepted[listener->head++ % BH_PROXY_DESCRIPTORS]);
    listener->connection = 0;
    io_unlock();
}
