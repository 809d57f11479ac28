/* The bridge's one DDS participant, for Python. A negative result is a dds_return_t. */
#include <dds/dds.h>
#include <stdlib.h>

#include "opaque.h"

enum { HISTORY_DEPTH = 10, MOST_ENDPOINTS = 512 };

typedef void (*receiver)(const uint8_t *data, uint32_t bytes);
typedef void (*surveyor)(const char *topic, const char *type, bool publishes, bool is_reliable);

struct endpoint {
    dds_entity_t topic, entity;
    struct ddsi_sertype *type;
    receiver receive;
};

static dds_entity_t participant, publications, subscriptions;
static dds_instance_handle_t own_handle;

int participant_join(void)
{
    participant = dds_create_participant(DDS_DOMAIN_DEFAULT, NULL, NULL);
    if (participant < 0)
        return participant;
    publications = dds_create_reader(participant, DDS_BUILTIN_TOPIC_DCPSPUBLICATION, NULL, NULL);
    subscriptions = dds_create_reader(participant, DDS_BUILTIN_TOPIC_DCPSSUBSCRIPTION, NULL, NULL);
    if (publications < 0 || subscriptions < 0)
        return DDS_RETCODE_ERROR;
    return dds_get_instance_handle(participant, &own_handle);
}

static void survey(dds_entity_t reader, surveyor tell)
{
    static dds_sample_info_t infos[MOST_ENDPOINTS];
    void *samples[MOST_ENDPOINTS] = {NULL};
    /* Endpoints that have gone stay in the reader until they are taken. */
    int count = dds_take_mask(reader, samples, infos, MOST_ENDPOINTS, MOST_ENDPOINTS,
                              DDS_NOT_ALIVE_DISPOSED_INSTANCE_STATE |
                                  DDS_NOT_ALIVE_NO_WRITERS_INSTANCE_STATE);
    if (count > 0)
        dds_return_loan(reader, samples, count);

    samples[0] = NULL;
    count = dds_read_mask(reader, samples, infos, MOST_ENDPOINTS, MOST_ENDPOINTS,
                          DDS_ALIVE_INSTANCE_STATE);
    for (int i = 0; i < count; i++) {
        const dds_builtintopic_endpoint_t *other = samples[i];
        dds_reliability_kind_t reliability = DDS_RELIABILITY_BEST_EFFORT;
        if (!infos[i].valid_data || other->participant_instance_handle == own_handle)
            continue;
        dds_qget_reliability(other->qos, &reliability, NULL);
        tell(other->topic_name, other->type_name, reader == publications,
             reliability == DDS_RELIABILITY_RELIABLE);
    }
    if (count > 0)
        dds_return_loan(reader, samples, count);
}

/* Tells of every other participant's readers and writers. */
void participant_survey(surveyor tell)
{
    survey(publications, tell);
    survey(subscriptions, tell);
}

static void on_data(dds_entity_t reader, void *argument)
{
    const struct endpoint *endpoint = argument;
    struct ddsi_serdata *taken;
    dds_sample_info_t info;
    while (dds_takecdr(reader, &taken, 1, &info, DDS_ANY_STATE) == 1) {
        const struct opaque *sample = (const struct opaque *)taken;
        if (info.valid_data)
            endpoint->receive(sample->data, sample->bytes);
        ddsi_serdata_unref(taken);
    }
}

/* ROS 2's default profile, but that the bridge does not hear itself. */
static dds_entity_t create_entity(struct endpoint *endpoint, bool is_reliable)
{
    dds_qos_t *qos = dds_create_qos();
    dds_listener_t *listener = dds_create_listener(endpoint);
    dds_qset_reliability(qos, is_reliable ? DDS_RELIABILITY_RELIABLE : DDS_RELIABILITY_BEST_EFFORT,
                         0);
    dds_qset_history(qos, DDS_HISTORY_KEEP_LAST, HISTORY_DEPTH);
    dds_qset_writer_data_lifecycle(qos, false);
    dds_qset_ignorelocal(qos, DDS_IGNORELOCAL_PARTICIPANT);
    dds_lset_data_available(listener, on_data);
    dds_entity_t entity = endpoint->receive
                              ? dds_create_reader(participant, endpoint->topic, qos, listener)
                              : dds_create_writer(participant, endpoint->topic, qos, NULL);
    dds_delete_listener(listener);
    dds_delete_qos(qos);
    return entity;
}

/* Waits for a receiver that is running. */
void endpoint_close(struct endpoint *endpoint)
{
    if (endpoint->entity > 0)
        dds_delete(endpoint->entity);
    if (endpoint->topic > 0)
        dds_delete(endpoint->topic);
    else if (endpoint->type)
        ddsi_sertype_unref(endpoint->type);
    free(endpoint);
}

/* A reader, whose `receive` runs in Cyclone's threads, or without one a writer. NULL on failure. */
struct endpoint *endpoint_open(const char *topic, const char *type, bool is_reliable,
                               receiver receive)
{
    struct endpoint *endpoint = malloc(sizeof *endpoint);
    if (!endpoint)
        return NULL;
    *endpoint = (struct endpoint){.type = opaque_type(type), .receive = receive};
    if (endpoint->type)
        endpoint->topic =
            dds_create_topic_sertype(participant, topic, &endpoint->type, NULL, NULL, NULL);
    if (endpoint->topic > 0)
        endpoint->entity = create_entity(endpoint, is_reliable);
    if (endpoint->entity > 0)
        return endpoint;
    endpoint_close(endpoint);
    return NULL;
}

int endpoint_write(const struct endpoint *endpoint, const void *data, size_t bytes)
{
    struct ddsi_serdata *sample = opaque_sample(endpoint->type, data, bytes);
    return sample ? dds_writecdr(endpoint->entity, sample) : DDS_RETCODE_OUT_OF_RESOURCES;
}
