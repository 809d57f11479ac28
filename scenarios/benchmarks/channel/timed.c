/* The client, guarded or not. */
#include <fcntl.h>
#include <signal.h>

#include "bulkhead_channel.h"
#include "sampling.h"

static struct bh_channel channel;
static uint64_t sum;
static int zeros;
static volatile sig_atomic_t must_end;

static void rest(void)
{
    bh_sleep_until(bh_now_ns() + BH_MS);
}

static uint64_t time_sending(const void *message, size_t bytes)
{
    for (;; rest()) {
        uint64_t began = stamp();
        int status = bh_channel_send(&channel, message, bytes);
        uint64_t ticks = stamp() - began;
        wrong += status != BH_OK && status != BH_E_BUSY;
        if (status != BH_E_BUSY)
            return ticks;
    }
}

static uint64_t write_one(void)
{
    sum = compose_in(words, sum, order.bytes);
    return time_sending(words, order.bytes);
}

static uint64_t read_one(void)
{
    for (;; rest()) {
        uint64_t began = stamp();
        int bytes = bh_channel_receive(&channel, words, sizeof words);
        uint64_t ticks = stamp() - began;
        if (bytes == BH_E_EMPTY)
            continue;
        wrong += bytes != (int)order.bytes;
        sum = checksum(sum, words, order.bytes);
        return ticks;
    }
}

static uint64_t echo_one(void)
{
    uint64_t reply = 0;
    sum = compose_in(words, sum, order.bytes);
    uint64_t began = stamp();
    int status = bh_channel_send(&channel, words, order.bytes);
    status |= bh_channel_wait(&channel, BH_NEVER);
    int bytes = bh_channel_receive(&channel, &reply, sizeof reply);
    uint64_t ticks = stamp() - began;
    wrong += status != BH_OK || bytes != sizeof reply || reply != sum;
    return ticks;
}

static uint64_t compute_once(void)
{
    volatile uint64_t word = sum; /* which keeps the work between the stamps */
    uint64_t began = stamp();
    word = compute(word, COMPUTE_STEPS);
    uint64_t ticks = stamp() - began;
    sum = word;
    return ticks;
}

static uint64_t read_zeros(void)
{
    return time_read(zeros);
}

static void on_signal(int signal)
{
    must_end = signal;
}

static void keep_sending(void)
{
    signal(SIGTERM, on_signal);
    while (!must_end) {
        if (order.kind == KIND_PERIODIC)
            wrong += bh_next_period() != BH_OK;
        uint64_t next = compose_in(words, sum, order.bytes);
        if (bh_channel_send(&channel, words, order.bytes) == BH_OK)
            sum = next;
        else
            bh_channel_wait(&channel, 0); /* where a guarded client hears of signals */
    }
}

static void take_samples(void)
{
    static uint64_t (*const takes[])(void) = {
        [KIND_WRITE] = write_one,
        [KIND_READ] = read_one,
        [KIND_ECHO] = echo_one,
        [KIND_COMPUTE] = compute_once,
        [KIND_OWN_GETPPID] = time_getppid,
        [KIND_OWN_READ] = read_zeros,
    };
    zeros = open("/dev/zero", O_RDONLY);
    for (uint32_t i = 0; i < order.count; i++)
        sample(takes[order.kind], order.kind == KIND_COMPUTE ? 1 : TRIES);
}

int main(int count, char *texts[])
{
    if (bh_channel_open(&channel) != BH_OK)
        return 1;
    if (!take_order(count, texts) || order.kind > KIND_PERIODIC)
        return count > 1; /* With no words, it is its start that is being timed. */
    time_sending(&order, sizeof order);
    bh_sleep_until(bh_now_ns() + 10 * BH_MS);
    if (order.kind < KIND_BUSY)
        take_samples();
    else
        keep_sending();
    order.count = 0;
    time_sending(&order, sizeof order);
    bh_sleep_until(bh_now_ns() + 10 * BH_MS);
    note(order.kind == KIND_READ ? NOTE_READ : NOTE_SENT, sum);
    if (order.kind == KIND_COMPUTE)
        note(NOTE_COMPUTED, sum);
    note(NOTE_WRONG, wrong);
    return 0;
}
