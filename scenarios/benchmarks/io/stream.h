/* A throughput row as an enclave on bulkhead_io.h. Its arguments are SAMPLE_MS and the row. */
#pragma once
#include <bulkhead_io.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "throughput.h"

#define PATIENCE_NS (20 * BH_SECOND)

enum { SMALL_BYTES = 4096, BUFFERS_BYTES = QUEUE_DEPTH * BLOCK_BYTES };

static struct bh_arena small, large;
static uint8_t *buffers;
static struct bh_promise promises[QUEUE_DEPTH];
static bool is_started[QUEUE_DEPTH], is_proxied;

static uint64_t deadline(void)
{
    return bh_now_ns() + PATIENCE_NS;
}

static int perform(struct bh_io_op op)
{
    return (int)bh_io_do(op, deadline());
}

static uint8_t *queue_buffer(unsigned slot)
{
    return buffers + (size_t)slot * BLOCK_BYTES;
}

static int queue_open(const char *path, int flags)
{
    return perform(bh_io_openat(AT_FDCWD, bh_arena_text(&small, path), flags, 0600));
}

static int queue_listen(const struct sockaddr_in *address)
{
    int listener = perform(bh_io_socket(AF_INET, SOCK_STREAM, 0));
    struct bh_io_op reuse = BH_IO_CALL(SYS_setsockopt, BH_IO_ZERO, 0, (uint64_t)listener,
                                       SOL_SOCKET, SO_REUSEADDR, 0, sizeof(int));
    bh_io_point(&reuse, 3, bh_arena_copy(&small, &(int){1}, sizeof(int)), sizeof(int));
    const void *shared = bh_arena_copy(&small, address, sizeof *address);
    if (listener < 0 || perform(reuse) || perform(bh_io_bind(listener, shared, sizeof *address)) ||
        perform(bh_io_listen(listener, QUEUE_DEPTH)))
        return -1;
    return listener;
}

static int queue_accept(int listener)
{
    return perform(bh_io_accept(listener, 0));
}

static void queue_start(unsigned slot, enum transfer transfer, int file, size_t bytes,
                        uint64_t offset)
{
    uint8_t *buffer = queue_buffer(slot);
    struct bh_io_op op = transfer == READ_FILE ? bh_io_read(file, buffer, bytes, (int64_t)offset)
                         : transfer == WRITE_FILE
                             ? bh_io_write(file, buffer, bytes, (int64_t)offset)
                             : bh_io_recv(file, buffer, bytes, 0);
    if (is_proxied) {
        op = BH_IO_CALL(transfer == READ_FILE ? SYS_pread64 : SYS_pwrite64, BH_IO_COUNT, bytes,
                        (uint64_t)file, 0, bytes, offset);
        bh_io_point(&op, 1, buffer, bytes);
    }
    bh_io_submit(&promises[slot], &op); /* A failure settles the promise. */
    is_started[slot] = true;
}

static long queue_next(unsigned *slot)
{
    static unsigned next;
    for (uint64_t until_ns = deadline();;) {
        uint32_t seen = bh_io_poll();
        for (unsigned look = 0; look < QUEUE_DEPTH; look++) {
            *slot = next++ % QUEUE_DEPTH;
            if (is_started[*slot] && bh_io_is_settled(&promises[*slot])) {
                is_started[*slot] = false;
                return promises[*slot].result;
            }
        }
        if (bh_io_wait(seen, until_ns) != BH_OK)
            return -1;
    }
}

static int stream(bool by_proxy, uint64_t spin_ns)
{
    static char words[SMALL_BYTES];
    char line[LINE_BYTES];
    struct bh_proxy_process proxy;
    struct bh_io_options options = {.early_bytes = SMALL_BYTES + BUFFERS_BYTES, .spin_ns = spin_ns};
    if (bh_io_open(&options) != BH_OK || bh_io_connect(deadline()) != BH_OK ||
        bh_arena_open(&small, SMALL_BYTES, deadline()) != BH_OK ||
        bh_arena_open(&large, BUFFERS_BYTES, deadline()) != BH_OK ||
        bh_io_describe(&proxy, words, sizeof words - 1, deadline()) < 0)
        return 1;
    is_proxied = by_proxy;
    buffers = bh_arena_push(&large, BUFFERS_BYTES);
    const char *sample_ms = words + strlen(words) + 1, *row = sample_ms + strlen(sample_ms) + 1;
    size_t bytes = time_stream(sample_ms_from(sample_ms), row, line);
    const char *shared = bh_arena_copy(&small, line, bytes);
    /* By the proxy, which waits for a terminal as a process does. */
    struct bh_io_op report = BH_IO_CALL(SYS_write, BH_IO_COUNT, bytes, STDOUT_FILENO, 0, bytes);
    bh_io_point(&report, 1, shared, bytes);
    int written = perform(report);
    int status = written < 0 ? -written : written != (int)bytes;
    bh_io_set_ending(BH_PROXY_EXITED, status);
    return status;
}
