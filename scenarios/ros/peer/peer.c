/* A ROS 2 node's worth of plain Cyclone DDS, which shares nothing with the bridge: idlc makes its
 * types from types.idl, and Cyclone serializes them.
 *
 *   peer list
 *   peer echo TOPIC TYPE COUNT
 *   peer pub|best-effort TOPIC TYPE ROUNDS PAUSE_MS VALUE...
 *
 * A goal's VALUE is FRAME:X:Y:Z. With no arguments it does nothing. */
#include <dds/dds.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "types.h"

enum { DEPTH = 32, DISCOVERY_MS = 500, MATCH_MS = 4000, FRAME_BYTES = 32, POLL_MS = 50 };

#define STRING (&std_msgs_msg_dds__String__desc)
#define BYTES (&std_msgs_msg_dds__UInt8MultiArray__desc)
#define GOAL (&geometry_msgs_msg_dds__PoseStamped__desc)
#define ODOMETRY (&nav_msgs_msg_dds__Odometry__desc)

static dds_entity_t participant;

static int must(int result)
{
    if (result < 0) {
        fprintf(stderr, "peer: %s\n", dds_strretcode(result));
        exit(1);
    }
    return result;
}

static long number(const char *text)
{
    return strtol(text, NULL, 10);
}

static const dds_topic_descriptor_t *find_type(const char *name)
{
    const dds_topic_descriptor_t *known[] = {STRING, BYTES, GOAL, ODOMETRY};
    for (size_t i = 0; i < sizeof known / sizeof known[0]; i++)
        if (strcmp(known[i]->m_typename, name) == 0)
            return known[i];
    exit(2);
}

static void list(dds_entity_t builtin)
{
    dds_entity_t reader = must(dds_create_reader(participant, builtin, NULL, NULL));
    dds_sleepfor(DDS_MSECS(DISCOVERY_MS));
    dds_sample_info_t info;
    for (void *sample = NULL; dds_take(reader, &sample, &info, 1, 1) == 1;) {
        const dds_builtintopic_endpoint_t *endpoint = sample;
        if (info.instance_state == DDS_IST_ALIVE)
            printf("%s %s\n", endpoint->topic_name, endpoint->type_name);
    }
}

/* As rostopic does. */
static void print(const dds_topic_descriptor_t *type, const void *sample)
{
    if (type == STRING) {
        printf("data: \"%s\"\n", ((const std_msgs_msg_dds__String_ *)sample)->data);
    } else if (type == BYTES) {
        const std_msgs_msg_dds__UInt8MultiArray_ *array = sample;
        printf("data: [");
        for (uint32_t i = 0; i < array->data._length; i++)
            printf("%s%u", i ? ", " : "", array->data._buffer[i]);
        printf("]\n");
    } else if (type == ODOMETRY) {
        const nav_msgs_msg_dds__Odometry_ *odometry = sample;
        const geometry_msgs_msg_dds__Point_ *place = &odometry->pose.pose.position;
        printf("odometry %s %f %f %f\n", odometry->header.frame_id, place->x, place->y, place->z);
    }
    fflush(stdout);
}

static void echo(dds_entity_t reader, const dds_topic_descriptor_t *type, long count)
{
    dds_sample_info_t info;
    for (void *sample = NULL; count > 0;) {
        if (must(dds_take(reader, &sample, &info, 1, 1)) == 0) {
            dds_sleepfor(DDS_MSECS(POLL_MS));
        } else if (info.valid_data) {
            print(type, sample);
            count--;
        }
    }
}

static void write_one(dds_entity_t writer, const dds_topic_descriptor_t *type, char *value)
{
    if (type == STRING) {
        must(dds_write(writer, &(std_msgs_msg_dds__String_){value}));
    } else if (type == BYTES) {
        std_msgs_msg_dds__UInt8MultiArray_ array = {
            .data = {._length = (uint32_t)strlen(value), ._buffer = (uint8_t *)value}};
        must(dds_write(writer, &array));
    } else {
        char frame[FRAME_BYTES], *rest = value + strcspn(value, ":");
        snprintf(frame, sizeof frame, "%.*s", (int)(rest - value), value);
        geometry_msgs_msg_dds__PoseStamped_ goal = {.header.frame_id = frame};
        double *axes[] = {&goal.pose.position.x, &goal.pose.position.y, &goal.pose.position.z};
        for (size_t i = 0; i < sizeof axes / sizeof axes[0] && *rest; i++)
            *axes[i] = strtod(rest + 1, &rest);
        must(dds_write(writer, &goal));
    }
}

static void publish(dds_entity_t writer, const dds_topic_descriptor_t *type, char *const words[])
{
    dds_publication_matched_status_t matched = {0};
    for (int waited_ms = 0; !matched.current_count && waited_ms < MATCH_MS; waited_ms += POLL_MS) {
        dds_sleepfor(DDS_MSECS(POLL_MS));
        must(dds_get_publication_matched_status(writer, &matched));
    }
    dds_sleepfor(DDS_MSECS(DISCOVERY_MS)); /* for the reader to learn of this writer too */
    for (long rounds = number(words[0]); rounds > 0; rounds--) {
        for (char *const *value = &words[2]; *value; value++) {
            write_one(writer, type, *value);
            dds_sleepfor(DDS_MSECS(number(words[1])));
        }
    }
    dds_wait_for_acks(writer, DDS_MSECS(MATCH_MS));
}

int main(int count, char *words[])
{
    if (count == 1)
        return 0;
    participant = must(dds_create_participant(DDS_DOMAIN_DEFAULT, NULL, NULL));
    if (count < 5) {
        list(DDS_BUILTIN_TOPIC_DCPSPUBLICATION);
        list(DDS_BUILTIN_TOPIC_DCPSSUBSCRIPTION);
        return must(dds_delete(participant));
    }
    const dds_topic_descriptor_t *type = find_type(words[3]);
    dds_entity_t topic = must(dds_create_topic(participant, type, words[2], NULL, NULL));
    bool is_reliable = strcmp(words[1], "best-effort") != 0;
    dds_qos_t *qos = dds_create_qos();
    dds_qset_reliability(qos, is_reliable ? DDS_RELIABILITY_RELIABLE : DDS_RELIABILITY_BEST_EFFORT,
                         DDS_INFINITY);
    dds_qset_history(qos, DDS_HISTORY_KEEP_LAST, DEPTH);
    if (count == 5)
        echo(must(dds_create_reader(participant, topic, qos, NULL)), type, number(words[4]));
    else
        publish(must(dds_create_writer(participant, topic, qos, NULL)), type, &words[4]);
    dds_delete_qos(qos);
    return must(dds_delete(participant));
}
