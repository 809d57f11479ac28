/* Logs every sample, as NAME TIME_NS SEQUENCE and then RAW=VALUE for each channel. */
#include <bulkhead.h>
#include <stdio.h>

#include "abi/driver.h"

static const char *const names[] = {"accel", "compass", "light", "puppet"};

enum { COUNT = sizeof names / sizeof *names };

static void log_sample(const char *name, const struct bh_sample *sample)
{
    char values[BH_LOG_BYTES] = "";
    size_t used = 0;
    for (unsigned place = 0; sample->channels >> place & 1 && used < sizeof values; place++)
        used += (size_t)snprintf(values + used, sizeof values - used, " %d=%g", sample->raw[place],
                                 (double)sample->value[place]);
    bh_log("%s %llu %u%s", name, (unsigned long long)sample->time_ns, sample->sequence, values);
}

int main(void)
{
    static struct bh_topic topics[COUNT];
    struct bh_source *sources[COUNT];
    for (unsigned each = 0; each < COUNT; each++) {
        if (bh_subscribe(&topics[each], names[each]) < 0)
            return 1;
        sources[each] = &topics[each].source;
    }
    for (int ready; (ready = bh_wait(sources, COUNT, BH_NEVER)) >= 0;) {
        struct bh_sample sample;
        if (bh_receive(&topics[ready], &sample, sizeof sample, NULL) == sizeof sample)
            log_sample(names[ready], &sample);
    }
    return 1;
}
