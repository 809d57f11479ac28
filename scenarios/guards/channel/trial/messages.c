/* Trials of the channel itself. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "abi/channel.h"
#include "abi/image.h"
#include "trial.h"

static struct message message;

static int send(size_t size)
{
    uint64_t until_ns = bh_now_ns() + PATIENCE_NS;
    int status;
    while ((status = bh_channel_send(&channel, &message, size)) == BH_E_BUSY &&
           bh_now_ns() < until_ns)
        bh_sleep_until(bh_now_ns() + BH_MS);
    return status;
}

static int receive(void *reply, size_t capacity)
{
    int status = bh_channel_wait(&channel, bh_now_ns() + PATIENCE_NS);
    return status < 0 ? status : bh_channel_receive(&channel, reply, capacity);
}

static bool is_echoed(uint32_t seed, size_t size)
{
    fill(&message, KIND_ECHO, seed, size);
    return send(size) == BH_OK && receive(&message, sizeof message) == (int)size &&
           message.seed == seed + 1 && is_whole(&message, (int)size);
}

static int echo(const char *count, size_t spread)
{
    uint64_t began_ns = bh_now_ns();
    uint32_t done = 0, due = (uint32_t)strtoul(count, NULL, 10);
    /* The first is the largest. */
    while (done < due &&
           is_echoed((uint32_t)began_ns + done, HEAD_BYTES + spread - done * 2711UL % (spread + 1)))
        done++;
    printf("%u echoed in %u ms\n", done, (unsigned)((bh_now_ns() - began_ns) / BH_MS));
    return done != due;
}

int try_echo(const char *count)
{
    return echo(count, sizeof message.bytes);
}

int try_ping(const char *count)
{
    return echo(count, 0);
}

int try_flood(const char *unused)
{
    (void)unused;
    enum { SIZE = 1001 };
    fill(&message, KIND_SINK, (uint32_t)bh_now_ns(), SIZE);
    puts("flooding");
    fflush(stdout);
    for (;;)
        message.number += bh_channel_send(&channel, &message, SIZE) == BH_OK;
}

/* Leaves the ring as a send does that has copied part of its message. */
int try_half(const char *unused)
{
    (void)unused;
    enum { SIZE = 1000 };
    if (!is_echoed(0, HEAD_BYTES))
        return 1;
    const struct queue *queue = &channel.outgoing;
    uint8_t *records = (uint8_t *)(queue->header + 1);
    *(uint64_t *)(records + queue->own) = SIZE;
    for (uint32_t at = QUEUE_ALIGN; at < SIZE / 2; at++)
        records[(queue->own + at) % queue->capacity] = 0xee;
    return kill(getpid(), SIGKILL);
}

int try_report(const char *unused)
{
    (void)unused;
    struct counts counts;
    message.kind = KIND_REPORT;
    if (send(HEAD_BYTES) < 0 || receive(&counts, sizeof counts) != sizeof counts)
        return 1;
    printf("%u whole, %u damaged\n", counts.whole, counts.damaged);
    return 0;
}

/* The echo is sent while the partner is dead or dying. */
int try_failing(const char *unused)
{
    (void)unused;
    message.kind = KIND_FAIL;
    return send(HEAD_BYTES) < 0 || !is_echoed(1, 100);
}

static void show(const char *what, int status)
{
    printf("%s: %s\n", what, bh_status_text(status));
}

int try_sizes(const char *unused)
{
    (void)unused;
    static uint8_t large[BH_CHANNEL_MESSAGE_BYTES + 1];
    struct bh_channel second = {0};
    show("empty", bh_channel_receive(&channel, large, sizeof large));
    show("wait", bh_channel_wait(&channel, bh_now_ns() + 30 * BH_MS));
    show("too large", bh_channel_send(&channel, large, sizeof large));
    fill(&message, KIND_ECHO, 0, 100);
    show("too little room", send(100) < 0 ? BH_OK : receive(large, 99));
    show("passed over", bh_channel_receive(&channel, large, sizeof large));
    show("second open", bh_channel_open(&second));
    show("not open", bh_channel_send(&second, large, 1));
    return 0;
}

/* For a guarded client only: any other would fault. */
int try_addresses(const char *unused)
{
    (void)unused;
    static const struct {
        const char *name;
        uintptr_t address;
        size_t bytes;
    } places[] = {
        {"null", 0, 8},
        {"exchange", BH_EXCHANGE_START, 8},
        {"channel", BH_CHANNEL_START, 8},
        {"above the stack", BH_SEED_START - 4, 8},
        {"wrapping", UINTPTR_MAX - 3, 8},
        {"beyond", BH_PROGRAM_END, 8},
    };
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        void *buffer = (void *)places[i].address;
        printf("%s: %d %d %zd\n", places[i].name,
               bh_channel_send(&channel, buffer, places[i].bytes),
               bh_channel_receive(&channel, buffer, places[i].bytes),
               write(STDOUT_FILENO, buffer, places[i].bytes));
    }
    show("into its code", bh_channel_receive(&channel, (void *)BH_PROGRAM_START, 8));
    return 0;
}
