/* Subscribes for each series that needs as many as its rank, which is its settings' one byte. */
#include "broadcast.h"

static int poll(struct link *link, uint64_t deadline_ns)
{
    int bytes = BH_E_EMPTY;
    while (bytes == BH_E_EMPTY && bh_now_ns() < deadline_ns) {
        sleep_into(PERIOD_NS, POLL_NS);
        bytes = bh_receive(&link->in, payload, sizeof payload, NULL);
    }
    return bytes;
}

static void listen(const struct cue *cue)
{
    struct link link = {0};
    if (bh_subscribe(&link.in, "news") != BH_OK)
        return;
    uint64_t read = 0, deadline_ns = bh_now_ns() + 10 * BH_SECOND;
    for (unsigned sample = 0; sample < cue->series.samples; sample++) {
        int bytes = cue->series.way == WAY_TO_POLLERS
                        ? poll(&link, deadline_ns)
                        : link_next(&link, payload, sizeof payload, deadline_ns);
        if (bytes < 0)
            break;
        read = checksum(read, payload, (size_t)bytes);
    }
    bh_note(NOTE_READ + cue->number, (int64_t)read);
    bh_topic_close(&link.in);
}

int main(void)
{
    size_t bytes;
    const uint8_t *rank = bh_settings(&bytes);
    struct link cues = {0};
    if (bh_subscribe(&cues.in, "cues") != BH_OK)
        return 1;
    struct cue cue;
    while (link_next(&cues, &cue, sizeof cue, BH_NEVER) == sizeof cue)
        if (*rank <= cue.series.count)
            listen(&cue);
    return 2;
}
