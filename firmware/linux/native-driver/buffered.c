/* Samples from the IIO buffer, which the chip's own trigger or a timer of Linux's fills. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "sensor.h"
#include "sysfs.h"

#define TIMERS "/sys/kernel/config/iio/triggers/hrtimer"
#define BUFFER_SCANS "64"
#define TIMESTAMP "in_timestamp"

enum {
    MOST_ELEMENTS = BH_DRIVER_CHANNELS + 1,
    MOST_SCAN_BYTES = MOST_ELEMENTS * sizeof(uint64_t),
    MOST_TRIGGERS = 2 * BH_MAX_PROGRAMS,
    TEXT_BYTES = 80,
};

struct element {
    unsigned long index;
    unsigned offset, bytes, bits, shift;
    bool is_signed, is_big_endian;
};

/* The sensor's channels, and then the timestamp if the driver gives one. */
struct scan {
    struct element elements[MOST_ELEMENTS];
    unsigned count, bytes;
};

static bool is_in_scan(const char *channel)
{
    char text[TEXT_BYTES];
    return sysfs_read(text, sizeof text, "scan_elements/%s_en", channel);
}

bool has_buffer(const struct sensor *sensor)
{
    for (unsigned place = 0; place < sensor->count; place++)
        if (!is_in_scan(sensor->channels[place].name))
            return false;
    return true;
}

static void set(const char *file, const char *text)
{
    if (!sysfs_write(text, "%s", file))
        give_up("cannot set %s to %s", file, text);
}

static struct element enable_element(const char *channel)
{
    char index[TEXT_BYTES], type[TEXT_BYTES];
    if (!sysfs_write("1", "scan_elements/%s_en", channel) ||
        !sysfs_read(index, sizeof index, "scan_elements/%s_index", channel) ||
        !sysfs_read(type, sizeof type, "scan_elements/%s_type", channel))
        give_up("cannot put %s into the buffer", channel);
    struct element element = {.index = strtoul(index, NULL, 10)};
    char order, sign;
    unsigned storage_bits;
    errno = 0;
    // NOLINTNEXTLINE(cert-err34-c): the numbers are checked
    if (sscanf(type, "%ce:%c%u/%u>>%u", &order, &sign, &element.bits, &storage_bits,
               &element.shift) != 5 ||
        storage_bits < 8 || storage_bits > 64 || !element.bits ||
        element.bits + element.shift > storage_bits)
        give_up("%s is of the type %s, which is no single integer", channel, type);
    element.bytes = storage_bits / 8;
    element.is_signed = sign == 's';
    element.is_big_endian = order == 'b';
    return element;
}

static unsigned aligned(unsigned offset, unsigned bytes)
{
    return (offset + bytes - 1) / bytes * bytes;
}

/* They lie in the order of their indices, each aligned to its size, and the whole to the widest. */
static void lay_out(struct scan *scan)
{
    unsigned widest = 1;
    for (unsigned rank = 0; rank < scan->count; rank++) {
        for (struct element *each = scan->elements; each < scan->elements + scan->count; each++) {
            unsigned earlier = 0;
            for (unsigned other = 0; other < scan->count; other++)
                earlier += scan->elements[other].index < each->index;
            if (earlier != rank)
                continue;
            each->offset = aligned(scan->bytes, each->bytes);
            scan->bytes = each->offset + each->bytes;
            widest = each->bytes > widest ? each->bytes : widest;
        }
    }
    scan->bytes = aligned(scan->bytes, widest);
}

static int64_t decode(const struct element *element, const uint8_t *data)
{
    uint64_t stored;
    memcpy(&stored, data + element->offset, sizeof stored);
    if (element->is_big_endian)
        stored = __builtin_bswap64(stored) >> (64 - 8 * element->bytes);
    unsigned spare_bits = 64 - element->bits;
    uint64_t top = stored >> element->shift << spare_bits;
    return element->is_signed ? (int64_t)top >> spare_bits : (int64_t)(top >> spare_bits);
}

/* The number of the trigger that lies in this folder and has this name, if one is given. */
static int find_trigger(const char *folder, const char *wanted, char name[TEXT_BYTES])
{
    for (int number = 0; number < MOST_TRIGGERS; number++)
        if (sysfs_read(name, TEXT_BYTES, "%s/trigger%d/name", folder, number) &&
            (!wanted || !strcmp(name, wanted)))
            return number;
    return -1;
}

static void use_own_trigger(void)
{
    char name[TEXT_BYTES];
    bool is_found = find_trigger("..", NULL, name) >= 0;
    errno = 0;
    if (!is_found)
        give_up("the driver has no trigger for its chip's interrupt");
    set("trigger/current_trigger", name);
}

static void use_timer(const struct bh_driver_settings *settings)
{
    char path[2 * TEXT_BYTES], name[TEXT_BYTES], hertz[TEXT_BYTES];
    snprintf(path, sizeof path, TIMERS "/%s", settings->name);
    snprintf(hertz, sizeof hertz, "%.3f", 1e6 / settings->every_us);
    int number =
        mkdir(path, 0755) ? -1 : find_trigger("/sys/bus/iio/devices", settings->name, name);
    if (number < 0 ||
        !sysfs_write(hertz, "/sys/bus/iio/devices/trigger%d/sampling_frequency", number))
        give_up("cannot make a timer of %s Hz", hertz);
    set("trigger/current_trigger", name);
}

/* That clock counts the same ticks as the enclaves' does, from another start. */
static uint64_t clock_offset_ns(void)
{
    set("current_timestamp_clock", "monotonic_raw");
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return bh_now_ns() - ((uint64_t)now.tv_sec * BH_SECOND + (uint64_t)now.tv_nsec);
}

static int start_buffer(const struct sensor *sensor)
{
    if (sensor->settings->every_us)
        use_timer(sensor->settings);
    else
        use_own_trigger();
    char path[TEXT_BYTES];
    snprintf(path, sizeof path, "/dev/iio:device%u", sensor->number);
    int buffer = open(path, O_RDONLY | O_CLOEXEC);
    if (buffer < 0)
        give_up("cannot open %s", path);
    set("buffer/length", BUFFER_SCANS);
    set("buffer/enable", "1");
    return buffer;
}

void sample_from_buffer(struct sensor *sensor)
{
    struct scan scan = {0};
    for (; scan.count < sensor->count; scan.count++)
        scan.elements[scan.count] = enable_element(sensor->channels[scan.count].name);
    bool is_stamped = is_in_scan(TIMESTAMP);
    if (is_stamped)
        scan.elements[scan.count++] = enable_element(TIMESTAMP);
    lay_out(&scan);
    uint64_t offset_ns = is_stamped ? clock_offset_ns() : 0;
    int buffer = start_buffer(sensor);
    bh_note(BH_NOTE_DRIVER_READY, 0);

    uint8_t data[MOST_SCAN_BYTES + sizeof(uint64_t)] = {0}; /* `decode` takes 8 bytes at once. */
    for (;;) {
        if (read(buffer, data, scan.bytes) != (ssize_t)scan.bytes)
            give_up("cannot read the buffer");
        struct bh_sample sample = {0};
        for (unsigned place = 0; place < sensor->count; place++)
            sensor_fill(sensor, &sample, place, (double)decode(&scan.elements[place], data));
        sample.time_ns = is_stamped
                             ? (uint64_t)decode(&scan.elements[sensor->count], data) + offset_ns
                             : bh_now_ns();
        sensor_publish(sensor, &sample);
    }
}
