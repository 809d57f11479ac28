// SPDX-License-Identifier: GPL-2.0
/* The IIO device, and a file of it for each shared field.
 *
 * The files are the twin's own, not made by IIO from channels. So they have just the driver's
 * names, and one that Linux may not write is read-only. */
#include <linux/ctype.h>
#include <linux/delay.h>

#include "twin.h"

enum {
    FIRST_PAUSE_MS = 50,
    LAST_PAUSE_MS = 1000,
    FIRST_MICRO_DIGIT = 100000,
    FIRST_NANO_DIGIT = 100000000,
};

static ssize_t format_numbers(char *text, int type, int numbers[2])
{
    switch (type) {
    case IIO_VAL_FRACTIONAL:
        return numbers[1] ? iio_format_value(text, type, 2, numbers) : -EIO;
    case IIO_VAL_FRACTIONAL_LOG2:
        return (u32)numbers[1] < BITS_PER_LONG ? iio_format_value(text, type, 2, numbers) : -EIO;
    case IIO_VAL_INT:
    case IIO_VAL_INT_64:
    case IIO_VAL_INT_PLUS_MICRO:
    case IIO_VAL_INT_PLUS_MICRO_DB:
    case IIO_VAL_INT_PLUS_NANO:
    case IIO_VAL_CHAR:
        return iio_format_value(text, type, 2, numbers);
    default:
        return -EIO;
    }
}

static ssize_t show(struct device *device, struct device_attribute *file, char *text)
{
    struct twin *twin = twin_of(dev_to_iio_dev(device));
    const struct field *field = container_of(file, struct field, file);
    struct bh_twin_message message = {.kind = BH_TWIN_READ, .what = field - twin->fields};
    int status = link_ask(twin, &message);
    if (status < 0)
        return status;
    if (field->about.is_of_channel)
        return format_numbers(text, status, message.numbers);
    memcpy(text, message.text, message.text_bytes);
    return message.text_bytes;
}

static int parse_numbers(char *text, s64 type, int numbers[2])
{
    char *unit = type == IIO_VAL_INT_PLUS_MICRO_DB ? strstr(text, "dB") : NULL;
    if (unit) {
        *unit = '\0';
        text = strim(text);
    }
    switch (type) {
    case IIO_VAL_INT:
        return kstrtoint(text, 0, &numbers[0]);
    case IIO_VAL_INT_PLUS_MICRO:
    case IIO_VAL_INT_PLUS_MICRO_DB:
        return iio_str_to_fixpoint(text, FIRST_MICRO_DIGIT, &numbers[0], &numbers[1]);
    case IIO_VAL_INT_PLUS_NANO:
        return iio_str_to_fixpoint(text, FIRST_NANO_DIGIT, &numbers[0], &numbers[1]);
    case IIO_VAL_CHAR:
        numbers[0] = (u8)text[0];
        return 0;
    default:
        return -EINVAL;
    }
}

static ssize_t store(struct device *device, struct device_attribute *file, const char *text,
                     size_t bytes)
{
    struct twin *twin = twin_of(dev_to_iio_dev(device));
    const struct field *field = container_of(file, struct field, file);
    struct bh_twin_message message = {.kind = BH_TWIN_WRITE, .what = field - twin->fields};
    if (bytes >= sizeof(message.text))
        return -EINVAL;
    memcpy(message.text, text, bytes);
    int status = 0;
    if (field->about.is_of_channel)
        status = parse_numbers(message.text, field->written_as, message.numbers);
    else
        message.text_bytes = bytes;
    if (!status)
        status = link_ask(twin, &message);
    return status < 0 ? status : (ssize_t)bytes;
}

static bool take_name(char name[BH_FIELD_NAME_BYTES], const char *text)
{
    for (const char *letter = text; *letter; letter++)
        if (!isascii(*letter) || !isprint(*letter))
            return false;
    return strscpy(name, text, BH_FIELD_NAME_BYTES) >= 0;
}

/* Sysfs would meet a name that is taken with a warning and a backtrace. */
static bool is_free_file_name(const struct twin *twin, const char *name)
{
    static const char *const taken[] = {
        "",
        "buffer",
        "buffer0",
        "current_timestamp_clock",
        "dev",
        "label",
        "name",
        "of_node",
        "power",
        "scan_elements",
        "subsystem",
        "uevent",
        "waiting_for_supplier",
    };
    for (unsigned int place = 0; place < twin->field_count; place++)
        if (!strcmp(twin->fields[place].name, name))
            return false;
    return name[0] != '.' && !strchr(name, '/') && match_string(taken, ARRAY_SIZE(taken), name) < 0;
}

static int learn_fields(struct twin *twin)
{
    for (twin->field_count = 0; twin->field_count < BH_DRIVER_SHARED_FIELDS; twin->field_count++) {
        struct bh_twin_message message = {.kind = BH_TWIN_DESCRIBE, .what = twin->field_count};
        int status = link_insist(twin, &message);
        if (status < 0)
            return status == -ENOENT ? 0 : status;
        struct field *field = &twin->fields[twin->field_count];
        if (!take_name(field->name, message.text) || !is_free_file_name(twin, field->name))
            return -EPROTO;
        field->about = message.field;
        field->written_as = message.value;
        field->file = (struct device_attribute){
            .attr = {.name = field->name, .mode = field->about.is_writable ? 0644 : 0444},
            .show = show,
            .store = field->about.is_writable ? store : NULL,
        };
    }
    return 0;
}

static int register_device(struct twin *twin)
{
    for (unsigned int place = 0; place <= twin->field_count; place++)
        twin->files[place] = place < twin->field_count ? &twin->fields[place].file.attr : NULL;
    twin->group.attrs = twin->files;
    twin->info.attrs = &twin->group;

    void *resources = devres_open_group(&twin->device, NULL, GFP_KERNEL);
    if (!resources)
        return -ENOMEM;
    struct iio_dev *iio = devm_iio_device_alloc(&twin->device, 0);
    int error = -ENOMEM;
    if (iio) {
        iio->name = twin->iio_name;
        iio->label = dev_name(&twin->device);
        iio->info = &twin->info;
        iio->modes = INDIO_DIRECT_MODE;
        error = stream_set_up(iio);
    }
    if (!error)
        error = iio_device_register(iio);
    if (error)
        devres_release_group(&twin->device, resources);
    return error;
}

static int try_to_show(struct twin *twin)
{
    struct bh_twin_message message = {.kind = BH_TWIN_NAME};
    int status = link_insist(twin, &message);
    if (!twin->shares)
        return 0; /* It was asked only so that it says again what it wants on. */
    int error = status < 0 ? status : learn_fields(twin);
    if (error || !twin->field_count)
        return error;
    return take_name(twin->iio_name, message.text) ? register_device(twin) : -EPROTO;
}

/* The fields are signed with the driver, so the device stays as it is over a restart. */
int show_fields(void *context)
{
    struct twin *twin = context;
    unsigned int pause_ms = FIRST_PAUSE_MS;
    int error, reported = 0;
    while ((error = try_to_show(twin))) {
        if (error != -EAGAIN && error != reported) {
            dev_err(&twin->device, "cannot show the driver's fields: %pe\n", ERR_PTR(error));
            reported = error;
        }
        msleep_interruptible(pause_ms);
        pause_ms = min_t(unsigned int, 2 * pause_ms, LAST_PAUSE_MS);
    }
    return 0;
}
