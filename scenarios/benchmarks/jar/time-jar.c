/* Linux's command `time-jar NUMBER KIND SAMPLES`. It notes each sample in the kernel's trace, under
 * that number. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "../benchmarks.h"
#include "../linux_pace.h"
#include "../monitor-calls/stamp.h"
#include "../payload.h"
#include "abi/trace.h"
#include "jar-timed/timed.h"
#include "linux/module/ioctl.h"

#define SINK "/sys/class/net/jar-sink/statistics/"

enum { HEADER_BYTES = 42, DISCARD_PORT = 9, NEIGHBOUR = 0x0a090002 };

static int kernel;
static unsigned number, wrong;
static uint64_t sent, received, words[CHARACTER_BYTES / sizeof(uint64_t)];

static void note(unsigned tag, uint64_t value)
{
    struct bulkhead_request request = {.a = tag + number, .b = value, .program = BH_PROGRAM_LINUX};
    wrong += ioctl(kernel, BULKHEAD_NOTE, &request) != 0;
}

/* 0 if there is no such file. */
static uint64_t count_in(const char *path)
{
    char text[32] = "";
    int file = open(path, O_RDONLY);
    if (file >= 0) {
        wrong += read(file, text, sizeof text - 1) <= 0;
        close(file);
    }
    return strtoull(text, NULL, 10);
}

static uint64_t crossings(enum kind kind)
{
    static const char *const counts[] = {
        [KIND_GATE] = "/sys/module/jar_timed/jar/calls",
        [KIND_IMPORT] = "/sys/module/jar_timed/jar/imports",
        [KIND_WRITE] = "/sys/module/jar_timed/jar/writes",
        [KIND_PACKET] = "/sys/module/jar_net/jar/calls",
        [KIND_CHARACTERS] = "/sys/module/jar_char/jar/calls",
    };
    return count_in(counts[kind]);
}

static void time_crossings(enum kind kind, unsigned samples)
{
    int device = open("/dev/jar-timed", O_RDWR);
    while (samples--) {
        struct sample sample = {.given = sent * 31 + samples};
        pace();
        wrong += ioctl(device, TIMED_IOCTL + (int)kind, &sample) != 0;
        note(NOTE_SAMPLE, sample.ticks);
        sent += sample.given + 1;
        received += sample.result;
    }
}

/* The first packet, which finds the route and the neighbour, is not timed. */
static void time_packets(unsigned samples)
{
    struct sockaddr_in to = {AF_INET, htons(DISCARD_PORT), {htonl(NEIGHBOUR)}, {0}};
    const ssize_t bytes = PACKET_BYTES - HEADER_BYTES;
    int link = socket(AF_INET, SOCK_DGRAM, 0);
    wrong += connect(link, (struct sockaddr *)&to, sizeof to) != 0;
    wrong += send(link, words, bytes, 0) != bytes;
    uint64_t before = count_in(SINK "tx_bytes");
    while (samples--) {
        pace();
        uint64_t began = stamp();
        wrong += send(link, words, bytes, 0) != bytes;
        note(NOTE_SAMPLE, stamp() - began);
        sent += PACKET_BYTES;
    }
    received = count_in(SINK "tx_bytes") - before;
}

static void time_characters(unsigned samples)
{
    static uint64_t back[sizeof words / sizeof *words];
    int device = open("/dev/jar-char", O_RDWR | O_NONBLOCK);
    while (samples--) {
        sent = compose_in(words, sent, sizeof words);
        pace();
        uint64_t began = stamp();
        wrong += write(device, words, sizeof words) != sizeof words;
        wrong += read(device, back, sizeof back) != sizeof back;
        note(NOTE_SAMPLE, stamp() - began);
        received = checksum(received, back, sizeof back);
    }
}

int main(int count, char *arguments[])
{
    if (count != 4)
        return EXIT_FAILURE;
    number = (unsigned)strtoul(arguments[1], NULL, 10);
    enum kind kind = (enum kind)strtoul(arguments[2], NULL, 10);
    unsigned samples = (unsigned)strtoul(arguments[3], NULL, 10);
    kernel = open("/dev/bulkhead", O_RDWR);
    if (kernel < 0 || kind > KIND_CHARACTERS || mlockall(MCL_CURRENT | MCL_FUTURE))
        return EXIT_FAILURE;
    uint64_t before = crossings(kind);
    if (kind == KIND_PACKET)
        time_packets(samples);
    else if (kind == KIND_CHARACTERS)
        time_characters(samples);
    else
        time_crossings(kind, samples);
    note(NOTE_CROSSINGS, crossings(kind) - before);
    note(NOTE_SENT, sent);
    note(NOTE_READ, received);
    note(NOTE_WRONG, wrong);
    return EXIT_SUCCESS;
}
