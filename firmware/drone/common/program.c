#include "drone/common/program.h"

#include <string.h>

#include "drone/common/fence.h"

static bool succeeded(int status, const char *action, const char *name)
{
    if (status < 0)
        bh_log("cannot %s %s: %s", action, name, bh_status_text(status));
    return status >= 0;
}

bool advertise(struct bh_topic *topic, const char *name)
{
    return succeeded(bh_advertise(topic, name), "advertise", name);
}

bool subscribe(struct bh_topic *topic, const char *name)
{
    return succeeded(bh_subscribe(topic, name), "subscribe to", name);
}

bool open_device(struct bh_device *device, const char *name)
{
    return succeeded(bh_device_open(device, name), "open", name);
}

bool receive_newest(struct bh_topic *topic, void *message, size_t bytes)
{
    bool received = false;
    for (int i = 0; i < RECEIVE_LIMIT; i++) {
        uint8_t candidate[64];
        int size = bh_receive(topic, candidate, sizeof candidate, NULL);
        if (size == BH_E_EMPTY)
            break;
        if (size == (int)bytes) {
            memcpy(message, candidate, bytes);
            received = true;
        }
    }
    return received;
}

static bool objectives_are_sound(const struct objective_settings *settings, size_t bytes)
{
    const size_t head_bytes = offsetof(struct objective_settings, objectives);
    return settings && bytes >= head_bytes && settings->version == DRONE_SETTINGS_VERSION &&
           settings->count <= DRONE_MAX_OBJECTIVES &&
           bytes == head_bytes + settings->count * sizeof(struct objective);
}

const struct objective_settings *load_objectives(void)
{
    size_t bytes = 0;
    const struct objective_settings *settings = bh_settings(&bytes);
    if (objectives_are_sound(settings, bytes))
        return settings;
    bh_log("the settings are not a list of objectives of version %d", DRONE_SETTINGS_VERSION);
    return NULL;
}

const struct flight_settings *load_flight(void)
{
    const size_t head_bytes = offsetof(struct flight_settings, envelope.mission);
    size_t bytes = 0;
    const struct flight_settings *settings = bh_settings(&bytes);
    if (settings && bytes > head_bytes &&
        fence_is_sound(&settings->fence, sizeof settings->fence) &&
        objectives_are_sound(&settings->envelope.mission, bytes - head_bytes) &&
        settings->envelope.mission.count > 0)
        return settings;
    bh_log("the settings are not a sound fence and mission of version %d", DRONE_SETTINGS_VERSION);
    return NULL;
}
