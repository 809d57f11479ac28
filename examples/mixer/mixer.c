/* Sends the headset a frame in every period, whatever its sources do. It never waits for one, and
 * takes a bounded amount from each. When one that it has been playing stops, it sounds an alert. */
#include <string.h>

#include "audio.h"

enum {
    QUEUE_FRAMES = 8,
    START_FRAMES = 3,   /* that a source must be ahead, so that late ones leave no gap */
    SILENT_FRAMES = 10, /* without a source, before the alert */
    ALERT_FRAMES = 50,
    ALERT_HZ = 2000,
};

struct source {
    const char *name;
    struct bh_device device;
    struct bh_topic topic;
    size_t queued;
    unsigned missed_frames;
    bool is_topic, is_playing, is_expected;
    int8_t queue[QUEUE_FRAMES * FRAME_SAMPLES];
};

static struct source sources[] = {
    {.name = "headset"},
    {.name = "radio"},
    {.name = "intercom", .is_topic = true},
    {.name = "music", .is_topic = true},
};

enum { SOURCES = sizeof sources / sizeof *sources };

static void take_in(struct source *source)
{
    for (unsigned frame = 0; frame < QUEUE_FRAMES; frame++) {
        if (source->queued + FRAME_SAMPLES > sizeof source->queue)
            return;
        int8_t *end = source->queue + source->queued;
        int bytes = source->is_topic ? bh_receive(&source->topic, end, FRAME_SAMPLES, NULL)
                                     : bh_device_read(&source->device, end, FRAME_SAMPLES);
        if (bytes <= 0)
            return;
        source->queued += (size_t)bytes;
    }
}

static bool add_frame(struct source *source, int sum[FRAME_SAMPLES])
{
    source->is_playing = source->queued / FRAME_SAMPLES >= (source->is_playing ? 1 : START_FRAMES);
    if (!source->is_playing)
        return false;
    for (unsigned at = 0; at < FRAME_SAMPLES; at++)
        sum[at] += source->queue[at];
    source->queued -= FRAME_SAMPLES;
    memmove(source->queue, source->queue + FRAME_SAMPLES, source->queued);
    return true;
}

/* True once for each silence. */
static bool has_gone_silent(struct source *source, bool was_heard)
{
    if (was_heard) {
        if (!source->is_expected)
            bh_log("%s is playing", source->name);
        source->is_expected = true;
        source->missed_frames = 0;
    } else if (source->is_expected && ++source->missed_frames == SILENT_FRAMES) {
        bh_log("%s has gone silent", source->name);
        source->is_expected = false;
        return true;
    }
    return false;
}

int main(void)
{
    for (struct source *each = sources; each < sources + SOURCES; each++) {
        int status = each->is_topic ? bh_subscribe(&each->topic, each->name)
                                    : bh_device_open(&each->device, each->name);
        if (status < 0) {
            bh_log("%s: %s", each->name, bh_status_text(status));
            return 1;
        }
    }
    int8_t alert[FRAME_SAMPLES];
    fill_with_tone(alert, ALERT_HZ);

    for (unsigned alert_frames = 0; bh_next_period() == BH_OK;) {
        int sum[FRAME_SAMPLES] = {0};
        for (struct source *each = sources; each < sources + SOURCES; each++) {
            take_in(each);
            if (has_gone_silent(each, add_frame(each, sum)))
                alert_frames = ALERT_FRAMES;
        }
        /* Each has a fixed part of the range, so none can clip the others or the alert. */
        int8_t mix[FRAME_SAMPLES];
        for (unsigned at = 0; at < FRAME_SAMPLES; at++)
            mix[at] = (int8_t)((sum[at] + (alert_frames ? alert[at] : 0)) / (SOURCES + 1));
        alert_frames -= alert_frames > 0;
        bh_device_write(&sources[0].device, mix, sizeof mix);
    }
    return 1;
}
