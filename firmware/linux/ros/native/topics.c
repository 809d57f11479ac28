/* What the bridge needs beside bulkhead.h, whose structs Python does not look into. */
#include <stdlib.h>
#include <unistd.h>

#include "linux/runtime/process.h"

/* A publisher on Linux wakes its own partition's subscribers only while one counts as asleep. */
static void count_sleeper(struct bh_topic *topic, int64_t change)
{
    if (topic->role == BH_SUBSCRIBER && topic->local.header)
        __atomic_add_fetch(&topic->local.header->sleepers, change, __ATOMIC_SEQ_CST);
}

/* Returns a descriptor that is readable after news, until an empty read. */
int bridge_open(struct bh_topic **opened, const char *name, bool publishes)
{
    struct bh_topic *topic = malloc(sizeof *topic);
    if (!topic)
        return BH_E_QUOTA;
    int status = publishes ? bh_advertise(topic, name) : bh_subscribe(topic, name);
    if (status < 0) {
        free(topic);
        return status;
    }
    count_sleeper(topic, 1);
    *opened = topic;
    return topic->source.handle;
}

void bridge_close(struct bh_topic *topic)
{
    count_sleeper(topic, -1);
    bh_topic_close(topic);
    free(topic);
}

int bridge_acknowledge(const struct bh_topic *topic)
{
    return (int)read(topic->source.handle, NULL, 0);
}

/* `sent_ns` is zero for another partition's message, which cannot be the bridge's own. */
int bridge_receive(struct bh_topic *topic, uint8_t message[BH_MAX_MESSAGE_BYTES], uint64_t *sent_ns,
                   uint64_t *lost)
{
    struct bh_message_info info;
    int bytes = bh_receive(topic, message, BH_MAX_MESSAGE_BYTES, &info);
    if (bytes >= 0) {
        *sent_ns = info.sender == topic->info.partition ? info.sent_ns : 0;
        *lost = info.lost;
    }
    return bytes;
}

void bridge_list(void (*tell)(const char *name, bool is_kept, uint32_t linux_users))
{
    struct listed_topic topic;
    for (uint32_t place = 0; next_listed_topic(&place, &topic) == BH_OK;) {
        topic.listing.name[BH_NAME_BYTES - 1] = 0;
        tell(topic.listing.name, topic.listing.is_kept, topic.linux_users);
    }
}

void bridge_log(const char *line)
{
    bh_log("%s", line);
}
