/* Sends some of the frames in its settings for each order "CARD FIRST COUNT BURST", and logs all
 * that either card receives. A frame's time says how many of its bytes to publish. */
#include <bulkhead.h>
#include <stdio.h>
#include <stdlib.h>

#include "abi/driver.h"

#define PAUSE_NS (10 * BH_MS)

enum { CARDS = 2 };

static struct bh_topic orders, in[CARDS], out[CARDS];
static struct {
    unsigned long card, next, end, burst;
    uint64_t due_ns;
} job = {.due_ns = BH_NEVER};

static void take_order(void)
{
    char text[BH_NAME_BYTES + 1] = "", *rest;
    if (bh_receive(&orders, text, sizeof text - 1, NULL) < 0)
        return;
    job.card = strtoul(text, &rest, 10) % CARDS;
    job.next = strtoul(rest, &rest, 10);
    job.end = job.next + strtoul(rest, &rest, 10);
    job.burst = strtoul(rest, &rest, 10);
    job.due_ns = 0;
}

static void send_burst(void)
{
    size_t bytes;
    const struct bh_can_frame *frames = bh_settings(&bytes);
    for (unsigned long left = job.burst; left && job.next < job.end; left--, job.next++) {
        if (job.next >= bytes / sizeof *frames ||
            bh_publish(&out[job.card], &frames[job.next], frames[job.next].time_ns) < 0)
            bh_exit(1);
    }
    job.due_ns = job.next < job.end ? bh_now_ns() + PAUSE_NS : BH_NEVER;
}

static void log_frames(int card)
{
    struct bh_can_frame frame;
    while (bh_receive(&in[card], &frame, sizeof frame, NULL) == sizeof frame) {
        char data[2 * sizeof frame.data + 1];
        for (size_t at = 0; at < sizeof frame.data; at++)
            snprintf(data + 2 * at, 3, "%02x", frame.data[at]);
        bh_log("can%d %08x %u %s %llu", card, frame.id, frame.bytes, data,
               (unsigned long long)(bh_now_ns() - frame.time_ns));
    }
}

int main(void)
{
    if (bh_subscribe(&orders, "order") < 0 || bh_subscribe(&in[0], "in0") < 0 ||
        bh_subscribe(&in[1], "in1") < 0 || bh_advertise(&out[0], "out0") < 0 ||
        bh_advertise(&out[1], "out1") < 0)
        return 1;
    for (;;) {
        bh_wait((struct bh_source *[]){&orders.source, &in[0].source, &in[1].source}, 3,
                job.due_ns);
        take_order();
        if (bh_now_ns() >= job.due_ns)
            send_burst();
        for (int card = 0; card < CARDS; card++)
            log_frames(card);
    }
}
