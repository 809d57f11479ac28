// SPDX-License-Identifier: GPL-2.0
/* The IIO buffer, which is filled from the topic NAME-shared. Every channel is a 32-bit integer,
 * and its scan index is its place in a sample. */
#include <linux/iio/buffer.h>
#include <linux/iio/kfifo_buf.h>

#include "twin.h"

static void hear(void *context, const void *message, size_t bytes)
{
    struct iio_dev *iio = context;
    const struct bh_sample *sample = message;
    unsigned long places = twin_of(iio)->scan_masks[0];
    if (bytes != sizeof(*sample) || (sample->channels & places) != places)
        return;
    s32 scan[BH_DRIVER_CHANNELS + sizeof(s64) / sizeof(s32)] __aligned(sizeof(s64)) = {};
    unsigned int count = 0;
    for (unsigned int place = 0; place < BH_DRIVER_CHANNELS; place++)
        if (places & BIT(place))
            scan[count++] = sample->raw[place];
    /* When it was taken, by whichever clock the device's user has chosen. */
    u64 age_ns = bulkhead_now_ns() - sample->time_ns;
    iio_push_to_buffers_with_timestamp(iio, scan, (s64)(iio_get_time_ns(iio) - age_ns));
}

static int start(struct iio_dev *iio)
{
    struct twin *twin = twin_of(iio);
    char topic[2 * BH_NAME_BYTES];
    snprintf(topic, sizeof(topic), "%s-shared", dev_name(&twin->device));
    twin->samples = bulkhead_subscribe(topic, hear, iio);
    return PTR_ERR_OR_ZERO(twin->samples);
}

static int stop(struct iio_dev *iio)
{
    bulkhead_close(twin_of(iio)->samples);
    return 0;
}

static const struct iio_buffer_setup_ops operations = {.postenable = start, .predisable = stop};

/* IIO takes these numbers for indices into its tables of names, unchecked. */
static bool is_sound(const struct bh_field *field)
{
    return field->place < BH_DRIVER_CHANNELS && field->type <= IIO_CHROMATICITY &&
           field->type != IIO_TIMESTAMP &&
           (!field->modified ||
            (field->channel2 > IIO_NO_MOD && field->channel2 <= IIO_MOD_LIGHT_UVB));
}

int stream_set_up(struct iio_dev *iio)
{
    struct twin *twin = twin_of(iio);
    unsigned long places = 0;
    int count = 0;
    for (unsigned int index = 0; index < twin->field_count; index++) {
        const struct bh_field *field = &twin->fields[index].about;
        if (!field->is_of_channel || field->place < 0)
            continue;
        if (!is_sound(field))
            return -EPROTO;
        if (__test_and_set_bit(field->place, &places))
            continue; /* Both its raw and its processed value are shared. */
        twin->channels[count++] = (struct iio_chan_spec){
            .type = field->type,
            .channel = field->channel,
            .channel2 = field->channel2,
            .modified = !!field->modified,
            .indexed = !!field->indexed,
            .output = !!field->output,
            .scan_index = field->place,
            .scan_type = {.sign = 's', .realbits = 32, .storagebits = 32, .endianness = IIO_CPU},
        };
    }
    if (!count)
        return 0;
    twin->channels[count++] = (struct iio_chan_spec)IIO_CHAN_SOFT_TIMESTAMP(BH_DRIVER_CHANNELS);
    twin->scan_masks[0] = places; /* IIO picks out those that its user has enabled. */
    iio->channels = twin->channels;
    iio->num_channels = count;
    iio->available_scan_masks = twin->scan_masks;
    return devm_iio_kfifo_buffer_setup(&twin->device, iio, &operations);
}
