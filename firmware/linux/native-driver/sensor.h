/* The IIO device of a native driver, and the channels of it that make a sample. The process works
 * in the device's folder, so a field's name is its path. */
#pragma once
#include <bulkhead.h>

#include "abi/driver.h"

struct channel {
    char name[BH_FIELD_NAME_BYTES]; /* such as in_accel_x */
    bool is_processed;
    double offset, scale;
};

struct sensor {
    const struct bh_driver_settings *settings;
    unsigned number; /* of iio:deviceN */
    unsigned count;
    struct channel channels[BH_DRIVER_CHANNELS];
    struct bh_topic topic;
    uint32_t sequence;
};

/* Waits for the driver's probe, and writes the presets. */
void sensor_open(struct sensor *sensor, const struct bh_driver_settings *settings);

/* Finds the channels, and opens the topic. */
void sensor_prepare(struct sensor *sensor);

/* `number` is what the channel's file would show. */
static inline void sensor_fill(const struct sensor *sensor, struct bh_sample *sample,
                               unsigned place, double number)
{
    const struct channel *channel = &sensor->channels[place];
    sample->channels |= 1U << place;
    sample->raw[place] = (int32_t)(int64_t)number;
    sample->value[place] = (float)((number + channel->offset) * channel->scale);
}

void sensor_publish(struct sensor *sensor, struct bh_sample *sample);

/* The two ways to sample: buffered.c, for a driver that has a trigger handler, and polled.c. */
bool has_buffer(const struct sensor *sensor);
_Noreturn void sample_from_buffer(struct sensor *sensor);
_Noreturn void sample_from_files(struct sensor *sensor);
