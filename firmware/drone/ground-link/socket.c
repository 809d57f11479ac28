#include "drone/ground-link/socket.h"

#include <netinet/in.h>

#include "bulkhead_io.h"
#include "drone/station.h"

enum { BUFFER_BYTES = 8192 };
static const uint64_t TRY_NS = BH_SECOND;
static const uint64_t CONNECT_NS = 3 * BH_SECOND;
static const uint64_t PAUSE_NS = 250 * BH_MS;

static struct bh_stream reader, writer;
static bool is_open;

static int64_t try_to_connect(const struct sockaddr_in *address)
{
    int64_t descriptor = bh_io_do(bh_io_socket(AF_INET, SOCK_STREAM, 0), bh_now_ns() + TRY_NS);
    if (descriptor < 0)
        return descriptor;
    int64_t result = bh_io_do(bh_io_connect_socket((int)descriptor, address, sizeof *address),
                              bh_now_ns() + CONNECT_NS);
    if (result < 0)
        bh_io_do(bh_io_close_descriptor((int)descriptor), bh_now_ns() + TRY_NS);
    return result < 0 ? result : descriptor;
}

bool socket_connect(void (*meanwhile)(void))
{
    struct bh_io_options options = {.early_bytes = 2 * BUFFER_BYTES + BH_PAGE_BYTES};
    int status = bh_io_open(&options);
    while (status == BH_OK && bh_io_connect(bh_now_ns() + TRY_NS) == BH_E_TIMEOUT)
        meanwhile();
    struct bh_arena arena;
    if (status < 0 || bh_arena_open(&arena, BH_PAGE_BYTES, bh_now_ns() + TRY_NS) < 0)
        return false;
    struct sockaddr_in station = {.sin_family = AF_INET,
                                  .sin_port = htons(STATION_PORT),
                                  .sin_addr = {htonl(STATION_ADDRESS)}};
    const struct sockaddr_in *address = bh_arena_copy(&arena, &station, sizeof station);

    int64_t descriptor;
    while ((descriptor = try_to_connect(address)) < 0) {
        /* A proxy that is there but does not answer is no better than none. */
        if (bh_io_state() != BH_IO_CONNECTED || descriptor == -ETIMEDOUT)
            return false;
        meanwhile();
        bh_sleep_until(bh_now_ns() + PAUSE_NS);
    }
    uint64_t until_ns = bh_now_ns() + TRY_NS;
    is_open =
        bh_stream_open_reader(&reader, (int)descriptor, BH_IO_HERE, BUFFER_BYTES, until_ns) >= 0 &&
        bh_stream_open_writer(&writer, (int)descriptor, BH_IO_HERE, BUFFER_BYTES, until_ns) >= 0;
    return is_open;
}

int64_t socket_read(void *data, size_t capacity, uint64_t deadline_ns)
{
    return bh_stream_read(&reader, data, capacity, deadline_ns);
}

int64_t socket_write(const void *data, size_t bytes, uint64_t deadline_ns)
{
    return bh_stream_write(&writer, data, bytes, deadline_ns);
}

void socket_wait(struct bh_topic *topic, uint64_t deadline_ns)
{
    bh_wait((struct bh_source *[]){bh_io_source(), &topic->source}, 2, deadline_ns);
}

void socket_close(void)
{
    if (is_open)
        bh_stream_close(&writer, bh_now_ns() + PAUSE_NS);
    bh_io_close();
}
