/* SPDX-License-Identifier: GPL-2.0 */
/* What the files that stand for Linux's IIO core share. */
#pragma once
#include <linux/iio/iio.h>

#include "shim.h"

/* The registered device, or NULL. */
extern struct iio_dev *sensor;

/* Whether its buffer is on, which rules out direct reads. */
extern bool is_buffering;

/* The trigger that its driver has registered, or NULL. */
struct iio_trigger *own_trigger(void);

/* What Linux would show as one of its files. */
struct field {
    const struct iio_chan_spec *channel;
    enum iio_shared_by shared_by;
    enum { FIELD_NUMBER, FIELD_AVAILABLE, FIELD_EXTRA, FIELD_ATTRIBUTE } kind;
    enum iio_chan_info_enum info;
    const struct iio_chan_spec_ext_info *extra;
    struct device_attribute *attribute;
};

/* Gives up if the device has none of that name. */
struct field field_find(const char *name);

/* As "in_accel_x". */
void channel_name(const struct iio_chan_spec *channel, char name[BH_FIELD_NAME_BYTES]);

/* Of a FIELD_NUMBER. A read returns an IIO_VAL_ type. */
int number_read(const struct iio_chan_spec *channel, enum iio_chan_info_enum info, int numbers[2]);
int number_write(const struct field *field, const int numbers[2]);
int number_format(const struct field *field);
double number_value(int type, const int numbers[2]);

/* Of any other, though a write takes a FIELD_NUMBER too. A read returns the text's length, and the
 * text lasts until the next. */
int text_read(const struct field *field, const char **text);
int text_write(const struct field *field, const char *text, size_t bytes);

void sampling_start(void);

/* After any write, which may have changed a scale. One that cannot be read stays as it was. */
int sampling_rescale(void);

/* Whether it is a channel's value, and the driver samples only others. */
bool sampling_leaves_out(const struct field *field);

/* The place in a sample of the channel whose value the field is, or -1. */
int sampling_place(const struct field *field);

/* The newest sample's value at that place, as number_read gives it. */
int sampling_latest(int place, int numbers[2]);

/* Finds the fields that Linux may have. Returns a bit for each place in a sample among them. */
u32 twin_share(void);
