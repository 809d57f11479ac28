#include "sensor.h"

#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sysfs.h"

#define PROBE_LIMIT_NS (20 * BH_SECOND)
#define PROBE_PAUSE_NS (10 * BH_MS)

/* From the IIO device's folder: the adapter's list, in the order of the driver's table. */
#define CHANNEL_LIST "../../channels"

enum { LIST_BYTES = 4096, NUMBER_BYTES = 48 };

static bool enter_device(struct sensor *sensor)
{
    static const char prefix[] = "iio:device";
    char pattern[128];
    snprintf(pattern, sizeof pattern, "/sys/bus/i2c/devices/i2c-bulkhead-%s/%s*",
             sensor->settings->name, prefix);
    glob_t found;
    if (glob(pattern, 0, NULL, &found))
        return false;
    const char *folder = found.gl_pathv[0];
    sensor->number = (unsigned)strtoul(strrchr(folder, '/') + sizeof prefix, NULL, 10);
    bool is_entered = chdir(folder) == 0;
    globfree(&found);
    char list[2]; /* It can be read once the probe is over. */
    return is_entered && sysfs_read(list, sizeof list, CHANNEL_LIST);
}

void sensor_open(struct sensor *sensor, const struct bh_driver_settings *settings)
{
    *sensor = (struct sensor){.settings = settings};
    uint64_t deadline_ns = bh_now_ns() + PROBE_LIMIT_NS;
    while (!enter_device(sensor)) {
        errno = 0;
        if (bh_now_ns() > deadline_ns)
            give_up("no driver has made an IIO device of the %s at 0x%02x; see Linux's console",
                    settings->compatible, settings->address);
        bh_sleep_until(bh_now_ns() + PROBE_PAUSE_NS);
    }
    for (unsigned index = 0; index < BH_DRIVER_PRESETS; index++) {
        const struct bh_preset *preset = &settings->presets[index];
        if (!preset->field[0])
            break;
        if (!sysfs_write(preset->text, "%s", preset->field))
            give_up("cannot set %s to %s", preset->field, preset->text);
    }
}

/* The channel's own, or else that of its type, of its direction, or of the whole device. */
static double field_of(const char *channel, const char *field, double otherwise)
{
    int direction = (int)strcspn(channel, "_"), type = direction + 1;
    while (isalpha(channel[type]))
        type++;
    char text[NUMBER_BYTES];
    bool is_read = sysfs_read(text, sizeof text, "%s_%s", channel, field) ||
                   sysfs_read(text, sizeof text, "%.*s_%s", type, channel, field) ||
                   sysfs_read(text, sizeof text, "%.*s_%s", direction, channel, field) ||
                   sysfs_read(text, sizeof text, "%s", field);
    return is_read ? strtod(text, NULL) : otherwise;
}

/* Where the rules name no channels, each that the driver has takes the next place. */
static int place_of(const struct sensor *sensor, const char *name)
{
    const struct bh_driver_settings *settings = sensor->settings;
    if (!settings->channels[0][0])
        return sensor->count < BH_DRIVER_CHANNELS ? (int)sensor->count : -1;
    for (int place = 0; place < BH_DRIVER_CHANNELS; place++)
        if (!strcmp(settings->channels[place], name))
            return place;
    return -1;
}

static void add_channel(struct sensor *sensor, char *file)
{
    char *ending = strrchr(file, '_');
    if (!ending)
        return;
    *ending++ = '\0';
    int place = place_of(sensor, file);
    if (place < 0)
        return;
    struct channel *channel = &sensor->channels[place];
    snprintf(channel->name, sizeof channel->name, "%s", file);
    channel->is_processed = !strcmp(ending, "input");
    channel->offset = channel->is_processed ? 0 : field_of(file, "offset", 0);
    channel->scale = channel->is_processed ? 1 : field_of(file, "scale", 1);
    sensor->count++;
}

void sensor_prepare(struct sensor *sensor)
{
    char list[LIST_BYTES];
    if (!sysfs_read(list, sizeof list, CHANNEL_LIST))
        give_up("cannot list the driver's channels");
    for (char *rest = list; rest;)
        add_channel(sensor, strsep(&rest, "\n"));

    errno = 0;
    const struct bh_driver_settings *settings = sensor->settings;
    for (unsigned place = 0; place < BH_DRIVER_CHANNELS && settings->channels[place][0]; place++)
        if (!sensor->channels[place].name[0])
            give_up("the driver has no channel %s", settings->channels[place]);
    if (!sensor->count)
        give_up("the driver has no channel to sample");
    int status = bh_advertise(&sensor->topic, settings->topic);
    if (status < 0)
        give_up("cannot open the topic %s: %s", settings->topic, bh_status_text(status));
}

void sensor_publish(struct sensor *sensor, struct bh_sample *sample)
{
    sample->sequence = sensor->sequence++;
    bh_publish(&sensor->topic, sample, sizeof *sample); /* A subscriber sees a gap if this fails. */
}
