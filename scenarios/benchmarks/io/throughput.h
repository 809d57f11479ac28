/* The rows of table 3.3: QUEUE_DEPTH transfers are kept in flight, each with a buffer of its own.
 * The file that includes this defines the queue, whose calls fail with a negative result. */
#pragma once
#include <fcntl.h>
#include <netinet/in.h>

#include "blocks.h"
#include "turn.h"

enum transfer { READ_FILE, WRITE_FILE, RECEIVE };

static uint8_t *queue_buffer(unsigned slot);
static int queue_open(const char *path, int flags);
static int queue_listen(const struct sockaddr_in *address);
static int queue_accept(int listener);
/* To or from the slot's buffer. It need not begin before the next queue_next. */
static void queue_start(unsigned slot, enum transfer transfer, int file, size_t bytes,
                        uint64_t offset);
/* Waits for a transfer to end, and gives its slot and result. */
static long queue_next(unsigned *slot);

/* While it is timed, a reader looks at a byte in each page. The warm-up looks at more. */
static size_t stride_in(int sample)
{
    return sample == WARM_UP ? 61 : 4096;
}

static struct {
    enum transfer transfer;
    int file;
    struct connection {
        int socket;
        uint64_t received_bytes;
    } connections[QUEUE_DEPTH];
} bench;

static void move_file(struct turn *turn, int sample)
{
    enum transfer transfer = bench.transfer;
    uint64_t offsets[QUEUE_DEPTH], first_serial = (uint64_t)(sample - WARM_UP) * STREAM_BLOCKS;
    sample_begin(turn);
    for (unsigned block = 0; block < STREAM_BLOCKS + QUEUE_DEPTH && !turn->wrong; block++) {
        unsigned slot = block;
        if (block >= QUEUE_DEPTH) {
            if (!expect(turn, queue_next(&slot) == BLOCK_BYTES, "a block failed or was cut short"))
                return;
            if (transfer == READ_FILE)
                expect(
                    turn,
                    blocks_match(queue_buffer(slot), BLOCK_BYTES, offsets[slot], stride_in(sample)),
                    "what was read is not what the file holds");
        }
        if (block < STREAM_BLOCKS) {
            offsets[slot] = (uint64_t)block * BLOCK_BYTES;
            if (transfer == WRITE_FILE)
                block_stamp(queue_buffer(slot), first_serial + block);
            queue_start(slot, transfer, bench.file, BLOCK_BYTES, offsets[slot]);
        }
    }
    sample_end(turn, sample);
}

static void time_file(struct turn *turn, enum transfer transfer)
{
    bench.transfer = transfer;
    bench.file = transfer == READ_FILE ? queue_open(SOURCE_FILE, O_RDONLY)
                                       : queue_open(SINK_FILE, O_WRONLY | O_CREAT | O_EXCL);
    expect(turn, bench.file >= 0, "its file could not be opened");
    for (unsigned slot = 0; slot < QUEUE_DEPTH && transfer == WRITE_FILE; slot++)
        block_fill(queue_buffer(slot), 0);
    take_samples(turn, move_file);
}

/* Every connection gives an equal part of the batch. */
static void receive(struct turn *turn, int sample)
{
    struct connection *connections = bench.connections;
    uint64_t due_bytes = connections[0].received_bytes + (STREAM_MIB << 20) / QUEUE_DEPTH;
    sample_begin(turn);
    for (unsigned slot = 0; slot < QUEUE_DEPTH; slot++)
        queue_start(slot, RECEIVE, connections[slot].socket, BLOCK_BYTES, 0);
    for (unsigned busy = QUEUE_DEPTH, slot = 0; busy && !turn->wrong;) {
        long bytes = queue_next(&slot);
        if (!expect(turn, bytes > 0, "a connection failed or ended early"))
            return;
        struct connection *from = &connections[slot];
        expect(turn,
               blocks_match(queue_buffer(slot), (size_t)bytes, from->received_bytes,
                            stride_in(sample)),
               "what was received is not what was sent");
        from->received_bytes += (uint64_t)bytes;
        uint64_t left_bytes = due_bytes - from->received_bytes;
        if (left_bytes)
            queue_start(slot, RECEIVE, from->socket,
                        left_bytes < BLOCK_BYTES ? left_bytes : BLOCK_BYTES, 0);
        else
            busy--;
    }
    sample_end(turn, sample);
}

static void time_server(struct turn *turn)
{
    int listener = queue_listen(&(struct sockaddr_in){.sin_family = AF_INET,
                                                      .sin_port = htons(SERVER_PORT),
                                                      .sin_addr.s_addr = htonl(INADDR_LOOPBACK)});
    expect(turn, listener >= 0, "it could not listen");
    for (unsigned slot = 0; slot < QUEUE_DEPTH && !turn->wrong; slot++) {
        bench.connections[slot].socket = queue_accept(listener);
        expect(turn, bench.connections[slot].socket >= 0, "it could not accept");
    }
    take_samples(turn, receive);
}

/* Returns the length of the line that reports it. */
static size_t time_stream(unsigned sample_ms, const char *row, char line[static LINE_BYTES])
{
    struct turn turn = {.row = row, .units = STREAM_MIB, .sample_ms = sample_ms};
    if (is_row(row, "read-file"))
        time_file(&turn, READ_FILE);
    else if (is_row(row, "write-file"))
        time_file(&turn, WRITE_FILE);
    else if (expect(&turn, is_row(row, "tcp-server"), "there is no such row"))
        time_server(&turn);
    return turn_line(&turn, line);
}
