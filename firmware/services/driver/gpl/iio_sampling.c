// SPDX-License-Identifier: GPL-2.0
/* Takes samples and publishes them: through the driver's buffer if it has one, or else by reading
 * each channel. */
#include <linux/iio/buffer.h>
#include <linux/iio/trigger.h>
#include <linux/iio/trigger_consumer.h>

#include "iio.h"

static struct place {
    const struct iio_chan_spec *channel;
    enum iio_chan_info_enum info; /* raw or processed */
    unsigned int scan_offset;
    double offset, scale;
    int type, numbers[2]; /* of its newest value */
} places[BH_DRIVER_CHANNELS];

static int place_count;
static u32 shared_places, sequence;
static u64 triggered_ns, next_ns;
static struct bh_topic samples, shared;

static void publish(void)
{
    struct bh_sample sample = {triggered_ns, sequence++, BIT(place_count) - 1};
    struct bh_sample for_linux = {sample.time_ns, sample.sequence, shared_places};
    for (int index = 0; index < place_count; index++) {
        const struct place *place = &places[index];
        double value = number_value(place->type, place->numbers);
        sample.raw[index] = (s32)value;
        sample.value[index] = (float)((value + place->offset) * place->scale);
        if (shared_places & BIT(index))
            for_linux.raw[index] = sample.raw[index];
    }
    bh_publish(&samples, &sample, sizeof(sample));
    if (shared_places)
        bh_publish(&shared, &for_linux, sizeof(for_linux));
}

static int unpack(const struct iio_scan_type *form, const u8 *bytes)
{
    unsigned int count = form->storagebits / 8;
    u32 value = 0;
    for (unsigned int at = 0; at < count; at++)
        value = value << 8 | bytes[form->endianness == IIO_BE ? at : count - 1 - at];
    value = value >> form->shift & GENMASK(form->realbits - 1, 0);
    return form->sign == 's' ? sign_extend32(value, form->realbits - 1) : (int)value;
}

int iio_push_to_buffers(struct iio_dev *device, const void *scan)
{
    if (!is_buffering)
        return 0;
    for (struct place *place = places; place < places + place_count; place++) {
        place->type = IIO_VAL_INT;
        place->numbers[0] = unpack(&place->channel->scan_type, scan + place->scan_offset);
    }
    publish();
    return 0;
}
SERVED(iio_push_to_buffers);

static void scan(void)
{
    struct iio_poll_func *function = sensor->pollfunc;
    u32 before = sequence;
    irqreturn_t result = function->h ? GATED(function->h)(0, function) : IRQ_WAKE_THREAD;
    if (result == IRQ_WAKE_THREAD && function->thread)
        GATED(function->thread)(0, function);
    sequence += sequence == before; /* It failed, which leaves a gap. */
}

static bool follows_trigger(void)
{
    return is_buffering && !settings->every_us;
}

void iio_trigger_poll_nested(struct iio_trigger *trigger)
{
    triggered_ns = bh_now_ns();
    if (follows_trigger())
        scan();
}
SERVED(iio_trigger_poll_nested);
SERVED_BY(iio_trigger_poll, iio_trigger_poll_nested);

irqreturn_t iio_trigger_generic_data_rdy_poll(int irq, void *trigger)
{
    iio_trigger_poll_nested(trigger);
    return IRQ_HANDLED;
}
SERVED(iio_trigger_generic_data_rdy_poll);

void iio_trigger_notify_done(struct iio_trigger *trigger)
{
    if (follows_trigger() && trigger && trigger->ops && trigger->ops->reenable)
        GATED(trigger->ops->reenable)(trigger);
}
SERVED(iio_trigger_notify_done);

/* A reading that fails leaves a gap in the sequence. */
static void read_channels(void)
{
    static int last_error;
    int error = 0;
    for (struct place *place = places; place < places + place_count && !error; place++) {
        place->type = number_read(place->channel, place->info, place->numbers);
        error = min(place->type, 0);
    }
    if (error && error != last_error)
        bh_log("a reading failed with error %d", error);
    last_error = error;
    if (error)
        sequence++;
    else
        publish();
}

static struct chore polling = {.due_ns = BH_NEVER};

/* After a reading that outlasts its period the next begins at once, and none is made up for. */
static void poll(void)
{
    triggered_ns = bh_now_ns();
    if (is_buffering)
        scan();
    else
        read_channels();
    next_ns += settings->every_us * NSEC_PER_USEC;
    polling.due_ns = next_ns = max(next_ns, bh_now_ns());
}

static bool has_value(const struct iio_chan_spec *channel)
{
    return !channel->output && (iio_channel_has_info(channel, IIO_CHAN_INFO_RAW) ||
                                iio_channel_has_info(channel, IIO_CHAN_INFO_PROCESSED));
}

static void add_place(const struct iio_chan_spec *channel)
{
    if (place_count == BH_DRIVER_CHANNELS)
        give_up("%s has over %d channels, so the rules must choose", sensor->name, place_count);
    bool is_raw = iio_channel_has_info(channel, IIO_CHAN_INFO_RAW);
    places[place_count++] =
        (struct place){channel, is_raw ? IIO_CHAN_INFO_RAW : IIO_CHAN_INFO_PROCESSED, .scale = 1,
                       .type = -ENODATA};
}

static const struct iio_chan_spec *channel_called(const char *wanted)
{
    char name[BH_FIELD_NAME_BYTES];
    for (int index = 0; index < sensor->num_channels; index++) {
        channel_name(&sensor->channels[index], name);
        if (has_value(&sensor->channels[index]) && !strcmp(name, wanted))
            return &sensor->channels[index];
    }
    give_up("the rules name the channel %s, which %s does not have", wanted, sensor->name);
}

static void choose_channels(void)
{
    for (int index = 0; index < BH_DRIVER_CHANNELS && settings->channels[index][0]; index++)
        add_place(channel_called(settings->channels[index]));
    for (int index = 0; index < sensor->num_channels && !settings->channels[0][0]; index++)
        if (has_value(&sensor->channels[index]))
            add_place(&sensor->channels[index]);
}

static int read_factor(const struct place *place, enum iio_chan_info_enum info, double *factor)
{
    int numbers[2];
    if (place->info != IIO_CHAN_INFO_RAW || !iio_channel_has_info(place->channel, info))
        return 0;
    int type = number_read(place->channel, info, numbers);
    if (type >= 0)
        *factor = number_value(type, numbers);
    return min(type, 0);
}

/* A scale may rest on a voltage that only Linux knows. */
int sampling_rescale(void)
{
    int error = 0;
    for (struct place *place = places; place < places + place_count && !error; place++)
        error = read_factor(place, IIO_CHAN_INFO_OFFSET, &place->offset)
                    ?: read_factor(place, IIO_CHAN_INFO_SCALE, &place->scale);
    return error;
}

/* One that the driver offers and that has all of ours, or 0 if its buffer cannot give them. */
static unsigned long choose_scan_mask(void)
{
    unsigned long wanted = 0;
    for (const struct place *place = places; place < places + place_count; place++) {
        const struct iio_chan_spec *of = place->channel;
        if (of->scan_index < 0 || of->scan_index >= BITS_PER_LONG || of->has_ext_scan_type ||
            place->info != IIO_CHAN_INFO_RAW || !of->scan_type.realbits ||
            of->scan_type.storagebits > 32)
            return 0;
        wanted |= BIT(of->scan_index);
    }
    const unsigned long *offered = sensor->available_scan_masks;
    while (offered && *offered && wanted & ~*offered)
        offered++;
    return !sensor->pollfunc ? 0 : offered ? *offered : wanted;
}

/* A scan has its channels by rising index, each aligned to its own size. */
static void lay_out_scan(unsigned long mask)
{
    unsigned int bytes = 0;
    for (int bit = 0; bit < BITS_PER_LONG; bit++) {
        for (int index = 0; index < sensor->num_channels; index++) {
            const struct iio_chan_spec *channel = &sensor->channels[index];
            if (channel->scan_index != bit)
                continue;
            sensor->masklength = bit + 1;
            unsigned int size =
                channel->scan_type.storagebits / 8 * (channel->scan_type.repeat ?: 1);
            if (!(mask & BIT(bit)) || !size)
                continue;
            bytes = roundup(bytes, size) + size;
            for (struct place *place = places; place < places + place_count; place++)
                if (place->channel == channel)
                    place->scan_offset = bytes - size;
        }
    }
    sensor->scan_bytes = (int)bytes;
}

static int start_buffer(const unsigned long *mask, struct iio_trigger *trigger)
{
    const struct iio_buffer_setup_ops *setup = sensor->setup_ops;
    int error = 0;
    lay_out_scan(*mask);
    sensor->active_scan_mask = mask;
    is_buffering = true;
    if (setup && setup->preenable)
        error = GATED(setup->preenable)(sensor);
    if (!error && sensor->info->update_scan_mode)
        error = GATED(sensor->info->update_scan_mode)(sensor, mask);
    if (trigger)
        sensor->trig = trigger;
    if (!error && trigger && trigger->ops && trigger->ops->set_trigger_state)
        error = GATED(trigger->ops->set_trigger_state)(trigger, true);
    if (!error && setup && setup->postenable)
        error = GATED(setup->postenable)(sensor);
    return error;
}

static void apply_presets(void)
{
    for (int index = 0; index < BH_DRIVER_PRESETS && settings->presets[index].field[0]; index++) {
        const struct bh_preset *preset = &settings->presets[index];
        struct field field = field_find(preset->field);
        int error = text_write(&field, preset->text, strlen(preset->text));
        if (error)
            give_up("cannot set %s to %s: error %d", preset->field, preset->text, error);
    }
}

static void begin(void)
{
    static unsigned long mask;
    bool is_triggered = !settings->every_us;
    mask = choose_scan_mask();
    if (is_triggered && !(mask && own_trigger()))
        give_up("%s has no trigger for these channels, so the rules need `every`", sensor->name);
    int error = mask ? start_buffer(&mask, is_triggered ? own_trigger() : NULL) : 0;
    if (error)
        give_up("cannot start the buffer: error %d", error);
    if (!is_triggered) {
        polling.due_ns = next_ns = bh_now_ns();
        polling.run = poll;
    }
}

/* Until Linux has answered all that the first sample needs of it. */
static void prepare(void)
{
    static bool has_waited;
    unsigned int failed_before = failed_redirects;
    int error = power_hold() ?: sampling_rescale();
    if (!error) {
        begin();
        return;
    }
    if (failed_redirects == failed_before)
        give_up("cannot wake the chip, or read a scale or an offset: error %d", error);
    if (!has_waited)
        bh_log("sampling needs Linux, and will be tried again");
    has_waited = true;
    polling.due_ns = bh_now_ns() + LINUX_RETRY_NS;
}

void sampling_start(void)
{
    bool samples_at_all = settings->every_us || settings->flags & BH_DRIVER_HAS_INTERRUPT;
    apply_presets();
    if (samples_at_all)
        choose_channels();
    shared_places = twin_share();
    if (shared_places)
        open_own_topic(&shared, BH_PUBLISHER, "shared");
    if (samples_at_all) {
        open_topic(&samples, BH_PUBLISHER, settings->topic);
        polling.run = prepare;
        chore_add(&polling);
        prepare();
    }
}

bool sampling_leaves_out(const struct field *field)
{
    bool is_value = field->info == IIO_CHAN_INFO_RAW || field->info == IIO_CHAN_INFO_PROCESSED;
    return place_count && field->kind == FIELD_NUMBER && is_value && !field->channel->output &&
           sampling_place(field) < 0;
}

int sampling_place(const struct field *field)
{
    for (int index = 0; index < place_count && field->kind == FIELD_NUMBER; index++)
        if (places[index].channel == field->channel && places[index].info == field->info)
            return index;
    return -1;
}

int sampling_latest(int place, int numbers[2])
{
    memcpy(numbers, places[place].numbers, sizeof(places[place].numbers));
    return places[place].type;
}
