/* The enclave's end. It serves for the first part of each period, and sleeps on the bell when it
 * has nothing to do. */
#include "protocol.h"

#define SERVING_NS (5 * BH_MS / 2)

static struct bh_channel channel;
static struct counts counts;
static uint16_t number_due;

static void serve(void)
{
    static struct message message;
    int size = bh_channel_receive(&channel, &message, sizeof message);
    if (size == BH_E_EMPTY)
        return;
    if (!is_whole(&message, size)) {
        counts.damaged++;
        return;
    }
    counts.whole++;
    if (message.kind == KIND_SINK) {
        counts.damaged += message.number && message.number != number_due;
        number_due = message.number + 1;
    } else if (message.kind == KIND_ECHO) {
        fill(&message, KIND_ECHO, message.seed + 1, (size_t)size);
        bh_channel_send(&channel, &message, (size_t)size);
    } else if (message.kind == KIND_REPORT) {
        bh_channel_send(&channel, &counts, sizeof counts);
    } else if (message.kind == KIND_FAIL) {
        bh_exit(1);
    }
}

int main(void)
{
    int status = bh_channel_open(&channel);
    bh_log("open: %s", bh_status_text(status));
    if (status != BH_OK)
        return 1;
    for (;;) {
        static volatile double jobs; /* so that those registers change hands under the client */
        jobs = jobs + 1;
        bh_next_period();
        uint64_t until_ns = bh_now_ns() + SERVING_NS;
        while (bh_now_ns() < until_ns && bh_channel_wait(&channel, until_ns) == BH_OK)
            serve();
    }
}
