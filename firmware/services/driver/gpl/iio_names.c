// SPDX-License-Identifier: GPL-2.0
/* Finds a field by the name that its file has in Linux's sysfs ABI. */
#include "iio.h"

static const char *const types[] = {
    [IIO_VOLTAGE] = "voltage",
    [IIO_CURRENT] = "current",
    [IIO_POWER] = "power",
    [IIO_ACCEL] = "accel",
    [IIO_ANGL_VEL] = "anglvel",
    [IIO_MAGN] = "magn",
    [IIO_LIGHT] = "illuminance",
    [IIO_INTENSITY] = "intensity",
    [IIO_PROXIMITY] = "proximity",
    [IIO_TEMP] = "temp",
    [IIO_INCLI] = "incli",
    [IIO_ROT] = "rot",
    [IIO_ANGL] = "angl",
    [IIO_PRESSURE] = "pressure",
    [IIO_HUMIDITYRELATIVE] = "humidityrelative",
    [IIO_DISTANCE] = "distance",
    [IIO_VELOCITY] = "velocity",
    [IIO_CONCENTRATION] = "concentration",
    [IIO_RESISTANCE] = "resistance",
    [IIO_UVINDEX] = "uvindex",
    [IIO_COUNT] = "count",
};

static const char *const modifiers[] = {
    [IIO_MOD_X] = "x",
    [IIO_MOD_Y] = "y",
    [IIO_MOD_Z] = "z",
    [IIO_MOD_LIGHT_BOTH] = "both",
    [IIO_MOD_LIGHT_IR] = "ir",
    [IIO_MOD_LIGHT_CLEAR] = "clear",
    [IIO_MOD_LIGHT_RED] = "red",
    [IIO_MOD_LIGHT_GREEN] = "green",
    [IIO_MOD_LIGHT_BLUE] = "blue",
    [IIO_MOD_LIGHT_UV] = "uv",
    [IIO_MOD_TEMP_AMBIENT] = "ambient",
    [IIO_MOD_TEMP_OBJECT] = "object",
    [IIO_MOD_CO2] = "co2",
    [IIO_MOD_VOC] = "voc",
};

static const char *const infos[] = {
    [IIO_CHAN_INFO_RAW] = "raw",
    [IIO_CHAN_INFO_PROCESSED] = "input",
    [IIO_CHAN_INFO_SCALE] = "scale",
    [IIO_CHAN_INFO_OFFSET] = "offset",
    [IIO_CHAN_INFO_CALIBSCALE] = "calibscale",
    [IIO_CHAN_INFO_CALIBBIAS] = "calibbias",
    [IIO_CHAN_INFO_LOW_PASS_FILTER_3DB_FREQUENCY] = "filter_low_pass_3db_frequency",
    [IIO_CHAN_INFO_HIGH_PASS_FILTER_3DB_FREQUENCY] = "filter_high_pass_3db_frequency",
    [IIO_CHAN_INFO_SAMP_FREQ] = "sampling_frequency",
    [IIO_CHAN_INFO_HARDWAREGAIN] = "hardwaregain",
    [IIO_CHAN_INFO_INT_TIME] = "integration_time",
    [IIO_CHAN_INFO_ENABLE] = "en",
    [IIO_CHAN_INFO_OVERSAMPLING_RATIO] = "oversampling_ratio",
};

#define NAME_IN(table, index)                                                                      \
    ((size_t)(index) < ARRAY_SIZE(table) && (table)[index] ? (table)[index] : "?")

void channel_name(const struct iio_chan_spec *channel, char name[BH_FIELD_NAME_BYTES])
{
    const char *type = NAME_IN(types, channel->type);
    size_t room = BH_FIELD_NAME_BYTES;
    size_t at = scnprintf(name, room, "%s_%s", channel->output ? "out" : "in", type);
    if (channel->indexed)
        at += scnprintf(name + at, room - at, "%d", channel->channel);
    if (channel->differential)
        at += scnprintf(name + at, room - at, "-%s%d", type, channel->channel2);
    if (channel->modified)
        at += scnprintf(name + at, room - at, "_%s", NAME_IN(modifiers, channel->channel2));
    if (channel->extend_name)
        scnprintf(name + at, room - at, "_%s", channel->extend_name);
}

/* What follows the part of the name that says whose the field is, or NULL if that differs. */
static const char *after_owner(const char *name, const struct field *field)
{
    const char *direction = field->channel->output ? "out" : "in";
    char owner[BH_FIELD_NAME_BYTES];
    if (field->shared_by == IIO_SHARED_BY_ALL)
        return name;
    if (field->shared_by == IIO_SEPARATE)
        channel_name(field->channel, owner);
    else if (field->shared_by == IIO_SHARED_BY_TYPE)
        scnprintf(owner, sizeof(owner), "%s_%s", direction, NAME_IN(types, field->channel->type));
    else
        scnprintf(owner, sizeof(owner), "%s", direction);
    size_t length = strlen(owner);
    return !strncmp(name, owner, length) && name[length] == '_' ? name + length + 1 : NULL;
}

static bool find_in_channel(const char *rest, struct field *field)
{
    const struct iio_chan_spec *of = field->channel;
    const long masks[][2] = {
        [IIO_SEPARATE] = {of->info_mask_separate, of->info_mask_separate_available},
        [IIO_SHARED_BY_TYPE] = {of->info_mask_shared_by_type,
                                of->info_mask_shared_by_type_available},
        [IIO_SHARED_BY_DIR] = {of->info_mask_shared_by_dir, of->info_mask_shared_by_dir_available},
        [IIO_SHARED_BY_ALL] = {of->info_mask_shared_by_all, of->info_mask_shared_by_all_available},
    };
    for (field->info = 0; field->info < ARRAY_SIZE(infos); field->info++) {
        size_t length = infos[field->info] ? strlen(infos[field->info]) : 0;
        if (!length || strncmp(rest, infos[field->info], length) != 0)
            continue;
        bool lists = !strcmp(rest + length, "_available");
        field->kind = lists ? FIELD_AVAILABLE : FIELD_NUMBER;
        if ((lists || !rest[length]) && masks[field->shared_by][lists] & BIT(field->info))
            return true;
    }
    field->kind = FIELD_EXTRA;
    for (field->extra = of->ext_info; field->extra && field->extra->name; field->extra++)
        if (field->extra->shared == field->shared_by && !strcmp(field->extra->name, rest))
            return true;
    return false;
}

struct field field_find(const char *name)
{
    for (int index = 0; index < sensor->num_channels; index++) {
        for (enum iio_shared_by by = IIO_SEPARATE; by <= IIO_SHARED_BY_ALL; by++) {
            struct field field = {&sensor->channels[index], by};
            const char *rest = after_owner(name, &field);
            if (rest && find_in_channel(rest, &field))
                return field;
        }
    }
    const struct attribute_group *group = sensor->info->attrs;
    for (struct attribute **each = group ? group->attrs : NULL; each && *each; each++)
        if (!strcmp((*each)->name, name))
            return (struct field){.kind = FIELD_ATTRIBUTE,
                                  .attribute = container_of(*each, struct device_attribute, attr)};
    give_up("the rules name the field %s, which %s does not have", name, sensor->name);
}
