/* `unixbench ROW SIDE SEED WORK BLOCK_BYTES`: tests of UnixBench's kinds. One static binary is both
 * the process and the enclave, and knows nothing of Bulkhead. A checksum is of the bytes where they
 * ended up, so a call that fails or falls short spoils it. */
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "../workloads/hanoi.h"
#include "content.h"
#include "sample.h"

#define SOURCE_FILE "/tmp/source"
#define SINK_FILE "/tmp/sink"

enum { ROW = 1, SIDE, SEED, WORK, BLOCK, WORDS, MOST_BLOCK_BYTES = 4096 };

static uint64_t sent[(size_t)FILE_BLOCKS * MOST_BLOCK_BYTES / sizeof(uint64_t)];
static uint8_t arrived[sizeof sent];

struct transfer {
    int from, to; /* -1 for memory */
    bool is_socket;
};

static bool read_whole(int from, uint8_t *data, size_t bytes)
{
    for (ssize_t count; bytes; data += count, bytes -= (size_t)count)
        if ((count = read(from, data, bytes)) <= 0)
            return false;
    return true;
}

static bool move_block(const struct transfer *ends, size_t at, size_t bytes)
{
    const uint8_t *out = (const uint8_t *)sent + at;
    if (ends->is_socket)
        return write(ends->to, out, bytes) == (ssize_t)bytes &&
               read_whole(ends->from, arrived + at, bytes);
    if (ends->from < 0)
        return write(ends->to, out, bytes) == (ssize_t)bytes;
    return read_whole(ends->from, arrived + at, bytes) &&
           (ends->to < 0 || write(ends->to, arrived + at, bytes) == (ssize_t)bytes);
}

/* Both ends of one TCP connection on loopback. */
static struct transfer connection(void)
{
    struct sockaddr_in place = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr *address = (struct sockaddr *)&place;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    struct transfer ends = {-1, socket(AF_INET, SOCK_STREAM, 0), true};
    if (bind(listener, address, sizeof place) == 0 && listen(listener, 1) == 0 &&
        getsockname(listener, address, &(socklen_t){sizeof place}) == 0 &&
        setsockopt(ends.to, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0 &&
        connect(ends.to, address, sizeof place) == 0)
        ends.from = accept(listener, NULL, NULL);
    close(listener);
    return ends;
}

static int fresh_file(const char *path)
{
    int file = open(path, O_RDWR | O_CREAT | O_EXCL, 0600);
    unlink(path);
    return file;
}

static struct transfer files(const char *work, size_t bytes)
{
    struct transfer ends = {-1, strcmp(work, "read") != 0 ? fresh_file(SINK_FILE) : -1, false};
    if (strcmp(work, "write") != 0) {
        ends.from = fresh_file(SOURCE_FILE);
        if (pwrite(ends.from, sent, bytes, 0) != (ssize_t)bytes)
            perror(SOURCE_FILE);
    }
    return ends;
}

static struct sample sample_of_blocks(const char *work, size_t block_bytes, uint32_t seed)
{
    size_t bytes = FILE_BLOCKS * block_bytes;
    content_fill(sent, bytes, seed);
    memset(arrived, 0, bytes);
    struct transfer ends = strcmp(work, "socket") == 0 ? connection() : files(work, bytes);
    struct sample sample = {.first_tick = tick_now()};
    while (sample.units < FILE_BLOCKS && move_block(&ends, sample.units * block_bytes, block_bytes))
        sample.units++;
    sample.last_tick = tick_now();
    if (!ends.is_socket && ends.to >= 0) {
        memset(arrived, 0, bytes);
        if (lseek(ends.to, 0, SEEK_SET) != 0 || !read_whole(ends.to, arrived, bytes))
            perror(SINK_FILE);
    }
    sample.checksum = content_checksum(seed, arrived, bytes);
    close(ends.from);
    close(ends.to);
    return sample;
}

int main(int count, char *words[])
{
    struct sample samples[SAMPLES_A_SIDE];
    size_t block_bytes = count == WORDS ? strtoul(words[BLOCK], NULL, 10) : SIZE_MAX;
    if (block_bytes > MOST_BLOCK_BYTES)
        return EXIT_FAILURE;
    uint32_t seed = (uint32_t)strtoul(words[SEED], NULL, 10);
    for (int number = 0; number < SAMPLES_A_SIDE; number++) {
        usleep(SETTLING_MS * 1000);
        samples[number] = strcmp(words[WORK], "hanoi") == 0
                              ? sample_of_calls(hanoi, seed)
                              : sample_of_blocks(words[WORK], block_bytes, seed);
    }
    for (int number = 0; number < SAMPLES_A_SIDE; number++)
        sample_print(&samples[number], words[ROW], words[SIDE]);
    return EXIT_SUCCESS;
}
