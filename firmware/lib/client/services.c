/* The parts of bulkhead.h that the launcher carries out, and so Linux can fake or withhold. */
#include <string.h>

#include "lib/api/backend.h"
#include "lib/client/client.h"

static bool is_taken[EXCHANGE_TOPICS];

/* Any failure is believed, but only as a status that exists. */
static int checked(int64_t result, size_t most)
{
    if (result < 0)
        return result >= BH_E_GONE ? (int)result : BH_E_FORMAT;
    return (uint64_t)result <= most ? (int)result : BH_E_FORMAT;
}

static int open_topic(struct bh_topic *topic, const char *name, enum bh_role role)
{
    *topic = (struct bh_topic){0};
    char padded[BH_NAME_BYTES];
    if (!pad_name(padded, name))
        return BH_E_INVALID;
    int number = 0;
    while (is_taken[number])
        if (++number == EXCHANGE_TOPICS)
            return BH_E_LIMIT;
    memcpy(EXCHANGE->data, padded, sizeof padded);
    int sender =
        checked(ask(EXCHANGE_TOPIC_OPEN, (uint64_t)number, role, 0), BH_MAX_PARTITIONS - 1);
    if (sender < 0)
        return sender;
    is_taken[number] = true;
    topic->source = (struct bh_source){.handle = number, .is_topic = true};
    topic->role = role;
    topic->info.partition = (uint32_t)sender;
    return BH_OK;
}

int bh_advertise(struct bh_topic *topic, const char *name)
{
    return open_topic(topic, name, BH_PUBLISHER);
}

int bh_subscribe(struct bh_topic *topic, const char *name)
{
    return open_topic(topic, name, BH_SUBSCRIBER);
}

void bh_topic_close(struct bh_topic *topic)
{
    if (topic->role) {
        ask(EXCHANGE_TOPIC_CLOSE, (uint64_t)topic->source.handle, 0, 0);
        is_taken[topic->source.handle] = false;
    }
    *topic = (struct bh_topic){0};
}

uint32_t bh_own_sender(const struct bh_topic *topic)
{
    return topic->info.partition;
}

int bh_publish(struct bh_topic *topic, const void *message, size_t bytes)
{
    if (topic->role != BH_PUBLISHER)
        return BH_E_INVALID;
    if (bytes > BH_MAX_MESSAGE_BYTES)
        return BH_E_SIZE;
    if (!is_own(message, bytes, false))
        return BH_E_ADDRESS;
    memcpy(EXCHANGE->data, message, bytes);
    return checked(ask(EXCHANGE_PUBLISH, (uint64_t)topic->source.handle, bytes, 0), 0);
}

int bh_receive(struct bh_topic *topic, void *message, size_t capacity, struct bh_message_info *info)
{
    if (topic->role != BH_SUBSCRIBER)
        return BH_E_INVALID;
    if (capacity > BH_MAX_MESSAGE_BYTES)
        capacity = BH_MAX_MESSAGE_BYTES;
    if (!is_own(message, capacity, true))
        return BH_E_ADDRESS;
    int bytes =
        checked(ask(EXCHANGE_RECEIVE, (uint64_t)topic->source.handle, capacity, 0), capacity);
    if (bytes < 0)
        return bytes;
    if (info) {
        uint32_t sender = __atomic_load_n(&EXCHANGE->info.sender, __ATOMIC_RELAXED);
        if (sender >= BH_MAX_PARTITIONS)
            return BH_E_FORMAT;
        *info = (struct bh_message_info){EXCHANGE->info.sent_ns, sender, EXCHANGE->info.lost};
    }
    memcpy(message, EXCHANGE->data, (size_t)bytes);
    return bytes;
}

int bh_next_period(void)
{
    int status = checked(ask(EXCHANGE_NEXT_PERIOD, 0, 0, 0), 0);
    deliver_signals();
    return status;
}

void backend_log(const char *text, size_t bytes)
{
    memcpy(EXCHANGE->data, text, bytes);
    ask(EXCHANGE_LOG, bytes, 0, 0);
}
