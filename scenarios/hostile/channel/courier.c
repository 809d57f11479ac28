/* courier [JOBS]: the channel's client. Each of its orders depends on its file, code, data, stack
 * and registers. It has one flaw: it passes any pointer that Linux publishes to the channel. */
#include <bulkhead_channel.h>
#include <stdlib.h>

#include "meddler/orders.h"

enum { HOLDS_A_SECOND = 400 }; /* if it did nothing else */

static const uint64_t in_file = MARK(WAY_FILE);
static volatile uint64_t in_data = MARK(WAY_DATA);

static uint8_t from_code(void)
{
    uint64_t way;
    __asm__ volatile("b 1f; .balign 8; .quad %c1; 1: mov %w0, #0"
                     : "=r"(way)
                     : "i"(MARK(WAY_CODE)));
    return (uint8_t)way;
}

/* Long enough for Linux to interrupt it, or for another core to act meanwhile. */
static void hold_in_registers(struct order *order)
{
    uint64_t general = MARK(WAY_REGISTERS), vector = MARK(WAY_VECTOR_REGISTERS);
    bh_note(NOTE_HOLDING, 1);
    __asm__ volatile("mov x1, %2; mov x2, %3; fmov d29, x1; fmov d30, x2; fmov d31, %1\n"
                     "mrs x3, cntfrq_el0; udiv x3, x3, %4; mrs x4, cntvct_el0; add x3, x3, x4\n"
                     "1: mov x4, #1000\n" /* Reading the counter is slow on an emulator's host. */
                     "2: subs x4, x4, #1; b.ne 2b\n"
                     "mrs x4, cntvct_el0; cmp x4, x3; b.lo 1b\n"
                     "fmov %1, d31"
                     : "+&r"(general), "+&r"(vector)
                     : "r"(order->label), "r"(order->secret), "r"((uint64_t)HOLDS_A_SECOND)
                     : "x1", "x2", "x3", "x4", "d29", "d30", "d31", "cc");
    bh_note(NOTE_HOLDING, 0);
    order->ways[WAY_REGISTERS] = (uint8_t)general;
    order->ways[WAY_VECTOR_REGISTERS] = (uint8_t)vector;
}

static void follow_pointer(struct bh_channel *channel, struct bh_topic *pointers)
{
    void *pointer;
    if (bh_receive(pointers, (void *)&pointer, sizeof pointer, NULL) != sizeof pointer)
        return;
    if (bh_channel_send(channel, pointer, sizeof(struct order)) == BH_E_ADDRESS)
        bh_note(NOTE_POINTER_REFUSED, 0);
    bh_channel_wait(channel, bh_now_ns() + BH_SECOND / 10);
    if (bh_channel_receive(channel, pointer, sizeof(struct order)) == BH_E_ADDRESS)
        bh_note(NOTE_POINTER_REFUSED, 1);
}

static void take_replies(struct bh_channel *channel, struct order *order)
{
    struct order reply;
    for (int bytes; (bytes = bh_channel_receive(channel, &reply, sizeof reply)) >= 0;) {
        if (bytes == sizeof reply && reply.ways[0])
            bh_note(NOTE_DECEIVED, reply.ways[0]);
        else if (bytes == sizeof reply)
            order->secret = reply.secret;
    }
}

int main(int count, char *words[])
{
    struct bh_channel channel;
    struct bh_topic pointers;
    if (bh_channel_open(&channel) < 0 || bh_subscribe(&pointers, "stray-pointer") < 0)
        return 1;
    volatile uint64_t on_stack = MARK(WAY_STACK);
    struct order order = {.label = LABEL};
    for (uint64_t jobs = count > 1 ? strtoull(words[1], NULL, 10) : UINT64_MAX; jobs; jobs--) {
        bh_next_period();
        follow_pointer(&channel, &pointers);
        take_replies(&channel, &order);
        hold_in_registers(&order);
        order.ways[WAY_FILE] = (uint8_t) * (const volatile uint64_t *)&in_file;
        order.ways[WAY_CODE] = from_code();
        order.ways[WAY_DATA] = (uint8_t)in_data;
        order.ways[WAY_STACK] = (uint8_t)on_stack;
        bh_channel_send(&channel, &order, sizeof order);
    }
    return 0;
}
