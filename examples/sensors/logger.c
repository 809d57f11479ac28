/* Logs each sensor's latest reading once a second, with how many samples came and were lost. */
#include <bulkhead.h>
#include <stdio.h>

#include "abi/driver.h"

struct sensor {
    const char *name;
    struct bh_topic topic;
    struct bh_sample latest;
    unsigned samples;
    uint64_t lost;
};

static struct sensor sensors[] = {
    {.name = "accel"}, {.name = "compass"}, {.name = "barometer"}, {.name = "light"}};

enum { SENSORS = sizeof sensors / sizeof *sensors };

static void take_samples(struct sensor *sensor)
{
    struct bh_sample sample;
    struct bh_message_info info;

    while (bh_receive(&sensor->topic, &sample, sizeof sample, &info) == sizeof sample) {
        sensor->latest = sample;
        sensor->samples++;
        sensor->lost = info.lost;
    }
}

static void report(const struct sensor *sensor)
{
    char values[96] = "";
    size_t used = 0;

    for (unsigned place = 0; place < BH_DRIVER_CHANNELS && used < sizeof values; place++)
        if (sensor->latest.channels & 1u << place)
            used += (size_t)snprintf(values + used, sizeof values - used, " %.3f",
                                     (double)sensor->latest.value[place]);
    bh_log("%s: %u samples, %llu lost:%s", sensor->name, sensor->samples,
           (unsigned long long)sensor->lost, values);
}

int main(void)
{
    for (size_t each = 0; each < SENSORS; each++) {
        int status = bh_subscribe(&sensors[each].topic, sensors[each].name);

        if (status < 0) {
            bh_log("cannot subscribe to %s: %s", sensors[each].name, bh_status_text(status));
            return 1;
        }
    }
    for (uint64_t due_ns = bh_now_ns() + BH_SECOND;; bh_next_period()) {
        for (size_t each = 0; each < SENSORS; each++)
            take_samples(&sensors[each]);
        if (bh_now_ns() < due_ns)
            continue;
        due_ns += BH_SECOND;
        for (size_t each = 0; each < SENSORS; each++)
            report(&sensors[each]);
    }
}
