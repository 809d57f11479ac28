/* `stream-ring native|liburing|polled SAMPLE_MS ROW`: a throughput row as a process. The native
 * side has no ring, and makes each transfer at once with a system call. */
#include <stdlib.h>
#include <unistd.h>

#include "ring.h"
#include "throughput.h"

static struct {
    bool is_chosen;
    unsigned started, taken;
    struct {
        unsigned slot;
        long result;
    } ended[QUEUE_DEPTH];
} native;

static uint8_t *queue_buffer(unsigned slot)
{
    static _Alignas(4096) uint8_t buffers[QUEUE_DEPTH][BLOCK_BYTES];
    return buffers[slot];
}

static int queue_open(const char *path, int flags)
{
    return open(path, flags, 0600);
}

static int queue_listen(const struct sockaddr_in *address)
{
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(listener, (const struct sockaddr *)address, sizeof *address) ||
        listen(listener, QUEUE_DEPTH))
        return -1;
    return listener;
}

static int queue_accept(int listener)
{
    return accept(listener, NULL, NULL);
}

static long transfer_now(uint8_t *buffer, enum transfer transfer, int file, size_t bytes, off_t at)
{
    return transfer == READ_FILE    ? pread(file, buffer, bytes, at)
           : transfer == WRITE_FILE ? pwrite(file, buffer, bytes, at)
                                    : recv(file, buffer, bytes, MSG_WAITALL);
}

static void queue_start(unsigned slot, enum transfer transfer, int file, size_t bytes,
                        uint64_t offset)
{
    if (native.is_chosen) {
        unsigned place = native.started++ % QUEUE_DEPTH;
        native.ended[place].slot = slot;
        native.ended[place].result =
            transfer_now(queue_buffer(slot), transfer, file, bytes, (off_t)offset);
        return;
    }
    struct io_uring_sqe *request = io_uring_get_sqe(&ring);
    if (transfer == READ_FILE)
        io_uring_prep_read(request, file, queue_buffer(slot), (unsigned)bytes, offset);
    else if (transfer == WRITE_FILE)
        io_uring_prep_write(request, file, queue_buffer(slot), (unsigned)bytes, offset);
    else
        io_uring_prep_recv(request, file, queue_buffer(slot), bytes, 0);
    io_uring_sqe_set_data64(request, slot);
    if (ring.flags & IORING_SETUP_SQPOLL)
        io_uring_submit(&ring);
}

/* Without a poll thread, one system call submits all that has gathered and waits. */
static long queue_next(unsigned *slot)
{
    if (native.is_chosen) {
        *slot = native.ended[native.taken % QUEUE_DEPTH].slot;
        return native.ended[native.taken++ % QUEUE_DEPTH].result;
    }
    struct io_uring_cqe *done = NULL;
    while (io_uring_peek_cqe(&ring, &done) < 0)
        if (io_uring_submit_and_wait(&ring, 1) < 0)
            return -1;
    long result = done->res;
    *slot = (unsigned)io_uring_cqe_get_data64(done);
    io_uring_cqe_seen(&ring, done);
    return result;
}

int main(int count, char *words[])
{
    char line[LINE_BYTES];
    if (count != 4)
        return EXIT_FAILURE;
    native.is_chosen = strcmp(words[1], "native") == 0;
    if (!native.is_chosen && !ring_open(words[1]))
        return EXIT_FAILURE;
    size_t bytes = time_stream(sample_ms_from(words[2]), words[3], line);
    return write(STDOUT_FILENO, line, bytes) == (long)bytes ? EXIT_SUCCESS : EXIT_FAILURE;
}
