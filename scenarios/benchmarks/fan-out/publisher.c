/* Times its own call. The subscribers rank below it, so none of them runs before that returns. */
#include "broadcast.h"

static struct bh_topic cues, news;

static bool take(uint8_t number, const struct series *series)
{
    bool right = bh_publish(&cues, &(struct cue){*series, number}, sizeof(struct cue)) == BH_OK;
    bh_sleep_until(bh_now_ns() + 100 * BH_MS); /* while they subscribe */
    uint64_t sent = 0;
    for (unsigned sample = 0; right && sample < series->samples; sample++) {
        sent = compose(sent, series->size);
        sleep_into(PERIOD_NS, PUBLISH_NS);
        uint64_t began = stamp();
        right = bh_publish(&news, payload, series->size) == BH_OK;
        bh_note(NOTE_SAMPLE + number, (int64_t)(stamp() - began));
    }
    sleep_into(PERIOD_NS, PUBLISH_NS);
    bh_note(NOTE_SENT + number, (int64_t)sent);
    return right;
}

int main(void)
{
    if (bh_advertise(&cues, "cues") != BH_OK || bh_advertise(&news, "news") != BH_OK)
        return 1;
    return serve_orders(take);
}
