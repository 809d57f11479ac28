/* Logs the newest sample of each sensor: when it was sent, and each count and value's bits. */
#include <bulkhead.h>
#include <stdio.h>
#include <string.h>

#include "abi/driver.h"

enum { SENSORS = 4 };

static void record(const char *name, const struct bh_sample *sample, uint64_t sent_ns)
{
    char channels[BH_DRIVER_CHANNELS * 24] = "";
    for (unsigned place = 0; place < BH_DRIVER_CHANNELS; place++) {
        uint32_t bits;
        size_t used = strlen(channels);
        memcpy(&bits, &sample->value[place], sizeof bits);
        if (sample->channels & 1U << place)
            snprintf(channels + used, sizeof channels - used, " %u:%d:%08x", place,
                     sample->raw[place], bits);
    }
    bh_log("%s %u%s", name, (unsigned)(sent_ns / BH_MS), channels);
}

int main(void)
{
    static const char *const names[SENSORS] = {"accel", "compass", "barometer", "light"};
    static struct bh_topic topics[SENSORS];
    for (int i = 0; i < SENSORS; i++)
        if (bh_subscribe(&topics[i], names[i]) < 0)
            return 1;
    for (;;) {
        bh_next_period();
        for (int i = 0; i < SENSORS; i++) {
            struct bh_sample sample, newest = {0};
            struct bh_message_info info;
            while (bh_receive(&topics[i], &sample, sizeof sample, &info) == sizeof sample)
                newest = sample;
            if (newest.channels)
                record(names[i], &newest, info.sent_ns);
        }
    }
}
