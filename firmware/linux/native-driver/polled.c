/* Samples by reading each channel's file in turn. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "sensor.h"
#include "sysfs.h"

static int open_channel(const struct channel *channel)
{
    char path[2 * BH_FIELD_NAME_BYTES];
    snprintf(path, sizeof path, "%s_%s", channel->name, channel->is_processed ? "input" : "raw");
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        give_up("cannot open %s", path);
    return file;
}

/* The C library's strtod works in 128 bits, which takes thousands of instructions. */
static double parse(const char *text)
{
    char *end;
    long whole = strtol(text, &end, 10);
    return *end == '.' ? strtod(text, NULL) : (double)whole;
}

static void take_sample(struct sensor *sensor, const int files[])
{
    struct bh_sample sample = {.time_ns = bh_now_ns()};
    for (unsigned place = 0; place < sensor->count; place++) {
        char text[48];
        ssize_t bytes = pread(files[place], text, sizeof text - 1, 0);
        if (bytes <= 0) {
            sensor->sequence++; /* which leaves a gap, as in an enclave */
            return;
        }
        text[bytes] = '\0';
        sensor_fill(sensor, &sample, place, parse(text));
    }
    sensor_publish(sensor, &sample);
}

void sample_from_files(struct sensor *sensor)
{
    int files[BH_DRIVER_CHANNELS] = {0};
    for (unsigned place = 0; place < sensor->count; place++)
        files[place] = open_channel(&sensor->channels[place]);
    bh_note(BH_NOTE_DRIVER_READY, 0);
    uint64_t every_ns = sensor->settings->every_us * UINT64_C(1000);
    for (uint64_t due_ns = bh_now_ns();; due_ns += every_ns) {
        uint64_t now_ns = bh_now_ns();
        if (due_ns > now_ns)
            bh_sleep_until(due_ns);
        else
            due_ns = now_ns;
        take_sample(sensor, files);
    }
}
