/* The enclave's end. It reads every byte that it is sent. */
#include "../benchmarks.h"
#include "../payload.h"
#include "bulkhead_channel.h"
#include "protocol.h"

#define POLL_NS (5 * BH_MS)

static struct bh_channel channel;
static struct order order;
static uint64_t sum;
static uint32_t unsent;
static union {
    struct order order;
    uint64_t words[LARGE_BYTES / sizeof(uint64_t)];
} message;

static void note(unsigned tag, uint64_t value)
{
    bh_note((uint16_t)(tag + order.number), (int64_t)value);
}

static void take_order(void)
{
    order = message.order;
    if (!order.count)
        note(order.kind == KIND_READ ? NOTE_SENT : NOTE_READ, sum);
    sum = 0;
    unsent = order.kind == KIND_READ ? order.count * TRIES : 0;
}

static void drain(void)
{
    uint32_t taken = 0;
    for (int bytes; (bytes = bh_channel_receive(&channel, &message, sizeof message)) >= 0;) {
        if (bytes == sizeof order) {
            take_order();
            continue;
        }
        taken++;
        sum = checksum(sum, message.words, (size_t)bytes);
        if (order.kind == KIND_ECHO)
            bh_channel_send(&channel, &sum, sizeof sum);
    }
    if (taken && order.kind >= KIND_BUSY)
        note(NOTE_TRAFFIC, taken);
}

static void feed(void)
{
    for (; unsent; unsent--) {
        uint64_t next = compose_in(message.words, sum, order.bytes);
        if (bh_channel_send(&channel, message.words, order.bytes) != BH_OK)
            return;
        sum = next;
    }
}

int main(void)
{
    if (bh_channel_open(&channel) != BH_OK)
        return 1;
    for (;;) {
        bool polls = order.kind == KIND_WRITE || order.kind == KIND_READ || order.kind == KIND_BUSY;
        if (order.count && polls)
            bh_sleep_until(bh_now_ns() + POLL_NS);
        else
            bh_channel_wait(&channel, BH_NEVER);
        drain();
        feed();
    }
}
