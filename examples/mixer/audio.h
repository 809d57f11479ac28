/* Audio is signed 8-bit samples at 8 kHz, which a serial line can carry, in frames of 10 ms. */
#pragma once
#include <bulkhead.h>
#include <math.h>

enum { SAMPLES_PER_S = 8000, FRAME_SAMPLES = 80, LOUD = 100 };

/* A multiple of 100 Hz fills a frame with whole waves, so the frame can be repeated. */
static inline void fill_with_tone(int8_t frame[FRAME_SAMPLES], unsigned hz)
{
    for (unsigned at = 0; at < FRAME_SAMPLES; at++)
        frame[at] = (int8_t)lround(LOUD * sin(2 * M_PI * hz * at / SAMPLES_PER_S));
}

/* Publishes a frame in each period. Returns only on a failure. */
static inline int play_tone(const char *topic_name, unsigned hz)
{
    struct bh_topic topic;
    int8_t frame[FRAME_SAMPLES];
    fill_with_tone(frame, hz);
    if (bh_advertise(&topic, topic_name) < 0)
        return 1;
    while (bh_next_period() == BH_OK)
        bh_publish(&topic, frame, sizeof frame);
    return 1;
}
