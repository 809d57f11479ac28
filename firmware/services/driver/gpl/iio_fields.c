// SPDX-License-Identifier: GPL-2.0
/* Reads and writes a device's fields, as numbers or as the text of their files. */
#include "iio.h"

enum { MICRO_DIGITS = 6, NANO_DIGITS = 9 };

static char page[PAGE_SIZE];

int number_read(const struct iio_chan_spec *channel, enum iio_chan_info_enum info, int numbers[2])
{
    numbers[0] = numbers[1] = 0;
    if (!sensor->info->read_raw)
        return -EINVAL;
    return GATED(sensor->info->read_raw)(sensor, channel, &numbers[0], &numbers[1], info);
}

int number_write(const struct field *field, const int numbers[2])
{
    if (!sensor->info->write_raw)
        return -EINVAL;
    return GATED(sensor->info->write_raw)(sensor, field->channel, numbers[0], numbers[1],
                                          field->info);
}

int number_format(const struct field *field)
{
    if (!sensor->info->write_raw_get_fmt)
        return IIO_VAL_INT_PLUS_MICRO;
    return GATED(sensor->info->write_raw_get_fmt)(sensor, field->channel, field->info);
}

/* A fraction has the sign of the whole part, and its own where that is zero. */
static double with_fraction(const int numbers[2], double unit)
{
    double size = abs((s64)numbers[0]) + abs((s64)numbers[1]) / unit;
    return numbers[0] < 0 || numbers[1] < 0 ? -size : size;
}

double number_value(int type, const int numbers[2])
{
    switch (type) {
    case IIO_VAL_INT_PLUS_MICRO:
    case IIO_VAL_INT_PLUS_MICRO_DB:
        return with_fraction(numbers, 1e6);
    case IIO_VAL_INT_PLUS_NANO:
        return with_fraction(numbers, 1e9);
    case IIO_VAL_FRACTIONAL:
        return (double)numbers[0] / numbers[1];
    case IIO_VAL_FRACTIONAL_LOG2:
        return (double)numbers[0] / (double)BIT_ULL(numbers[1] & 63);
    case IIO_VAL_INT_64:
        return (double)(s64)((u64)numbers[1] << 32 | (u32)numbers[0]);
    default:
        return numbers[0];
    }
}

static int list_available(const struct field *field)
{
    const int *values;
    int type, count, length = 0, form = -EINVAL;
    if (sensor->info->read_avail)
        form = GATED(sensor->info->read_avail)(sensor, field->channel, &values, &type, &count,
                                               field->info);
    if (form < 0)
        return form;
    int step = type == IIO_VAL_INT ? 1 : 2;
    int digits = step == 1 ? 0 : type == IIO_VAL_INT_PLUS_MICRO ? MICRO_DIGITS : NANO_DIGITS;
    bool is_range = form == IIO_AVAIL_RANGE;
    for (int at = 0; at + step <= (is_range ? 3 * step : count); at += step)
        length += sysfs_emit_at(page, length, "%s%.*f",
                                at         ? " "
                                : is_range ? "["
                                           : "",
                                digits, number_value(type, values + at));
    return length + sysfs_emit_at(page, length, is_range ? "]\n" : "\n");
}

int text_read(const struct field *field, const char **text)
{
    *text = page;
    if (field->kind == FIELD_AVAILABLE)
        return list_available(field);
    if (field->kind == FIELD_EXTRA && field->extra->read)
        return (int)GATED(field->extra->read)(sensor, field->extra->private, field->channel, page);
    if (field->kind == FIELD_ATTRIBUTE && field->attribute->show)
        return (int)GATED(field->attribute->show)(&sensor->dev, field->attribute, page);
    return -EACCES;
}

static int parse_number(const char *text, int digits, int numbers[2])
{
    const char *point = strchr(text, '.') ?: text + strlen(text);
    const char *fraction = point + (*point == '.');
    char whole[BH_NAME_BYTES];
    scnprintf(whole, sizeof(whole), "%.*s", (int)(point - text), text);
    numbers[1] = 0;
    for (int place = 0; place < digits; place++)
        numbers[1] =
            numbers[1] * 10 + (*fraction >= '0' && *fraction <= '9' ? *fraction++ - '0' : 0);
    int error = *fraction ? -EINVAL : kstrtoint(whole, 10, &numbers[0]);
    if (!error && *text == '-' && !numbers[0])
        numbers[1] = -numbers[1];
    return error;
}

int text_write(const struct field *field, const char *text, size_t bytes)
{
    ssize_t done = -EACCES;
    if (field->kind == FIELD_NUMBER) {
        int format = number_format(field), numbers[2];
        int digits = format == IIO_VAL_INT_PLUS_NANO ? NANO_DIGITS : MICRO_DIGITS;
        return parse_number(text, format == IIO_VAL_INT ? 0 : digits, numbers)
                   ?: number_write(field, numbers);
    }
    if (field->kind == FIELD_EXTRA && field->extra->write)
        done =
            GATED(field->extra->write)(sensor, field->extra->private, field->channel, text, bytes);
    if (field->kind == FIELD_ATTRIBUTE && field->attribute->store)
        done = GATED(field->attribute->store)(&sensor->dev, field->attribute, text, bytes);
    return done < 0 ? (int)done : 0;
}
