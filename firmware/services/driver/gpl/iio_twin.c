// SPDX-License-Identifier: GPL-2.0
/* Answers the twin. Linux can name a field only by its place among those that the rules share, and
 * each answer is built from nothing, so no other can leave the enclave. */
#include "iio.h"

static struct field fields[BH_DRIVER_SHARED_FIELDS];
static unsigned int count;
static bool is_ready;

u32 twin_share(void)
{
    u32 places = 0;
    for (count = 0; count < BH_DRIVER_SHARED_FIELDS && settings->shared[count].field[0]; count++) {
        fields[count] = field_find(settings->shared[count].field);
        /* Each read would be a conversion, for which the samples had to wait. */
        if (sampling_leaves_out(&fields[count]))
            give_up("the rules share %s, which is not among the channels that are sampled",
                    settings->shared[count].field);
        if (sampling_place(&fields[count]) >= 0)
            places |= BIT(sampling_place(&fields[count]));
    }
    is_ready = true;
    return places;
}

static int put_text(struct bh_twin_message *answer, const char *text, size_t bytes)
{
    if (bytes >= sizeof(answer->text))
        return -EMSGSIZE;
    memcpy(answer->text, text, bytes);
    answer->text_bytes = bytes;
    return 0;
}

static int describe(unsigned int index, struct bh_twin_message *answer)
{
    const struct bh_shared_field *shared = &settings->shared[index];
    const struct field *field = &fields[index];
    const struct iio_chan_spec *channel = field->channel;
    if (field->kind == FIELD_NUMBER) {
        answer->field = (struct bh_field){
            .is_of_channel = true,
            .info = field->info,
            .shared_by = field->shared_by,
            .type = channel->type,
            .modified = channel->modified,
            .indexed = channel->indexed,
            .output = channel->output,
            .channel = (s16)channel->channel,
            .channel2 = (s16)channel->channel2,
        };
        answer->value = shared->is_writable ? number_format(field) : 0;
    }
    answer->field.is_writable = shared->is_writable;
    answer->field.place = sampling_place(field);
    return put_text(answer, shared->field, strlen(shared->field));
}

/* A sampled value comes from the newest sample, so Linux cannot make the chip convert. */
static int read_field(const struct field *field, struct bh_twin_message *answer)
{
    if (sampling_place(field) >= 0)
        return sampling_latest(sampling_place(field), answer->numbers);
    if (field->kind == FIELD_NUMBER)
        return number_read(field->channel, field->info, answer->numbers);
    const char *text;
    int length = text_read(field, &text);
    return length < 0 ? length : put_text(answer, text, length);
}

static int write_field(const struct field *field, const struct bh_twin_message *request)
{
    int error = field->kind == FIELD_NUMBER ? number_write(field, request->numbers)
                                            : text_write(field, request->text, request->text_bytes);
    sampling_rescale();
    return error;
}

static int deny(unsigned int index)
{
    bh_note(BH_NOTE_DRIVER_DENIED, index);
    return -EACCES;
}

static int serve(const struct bh_twin_message *request, struct bh_twin_message *answer)
{
    unsigned int index = request->what;
    if (request->kind == BH_TWIN_NAME) {
        power_repeat();
        supplies_repeat();
    }
    if (settings->device[0])
        return -ENODEV;
    if (!is_ready || !sensor)
        return -EAGAIN;
    switch (request->kind) {
    case BH_TWIN_NAME:
        return put_text(answer, sensor->name ?: "", strnlen(sensor->name ?: "", BH_NAME_BYTES));
    case BH_TWIN_DESCRIBE:
        return index < count ? describe(index, answer) : -ENOENT;
    case BH_TWIN_READ:
        return index < count ? read_field(&fields[index], answer) : deny(index);
    case BH_TWIN_WRITE:
        if (index >= count || !settings->shared[index].is_writable)
            return deny(index);
        return write_field(&fields[index], request);
    default:
        return -EINVAL;
    }
}

void twin_answer(struct bh_twin_message *message)
{
    const struct bh_twin_message request = *message;
    memset(message, 0, sizeof(*message));
    message->tag = request.tag;
    message->what = request.what;
    message->status = serve(&request, message);
}
