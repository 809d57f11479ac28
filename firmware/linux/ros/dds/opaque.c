#include "opaque.h"

#include <dds/ddsi/q_radmin.h>
#include <stdlib.h>
#include <string.h>

enum { HEADER_BYTES = 4, ALIGNMENT = 4 };

static struct opaque *make(const struct ddsi_sertype *type, enum ddsi_serdata_kind kind,
                           size_t bytes)
{
    struct opaque *sample = calloc(1, sizeof *sample + bytes + ALIGNMENT);
    if (sample) {
        ddsi_serdata_init(&sample->common, type, kind);
        sample->common.hash = type->serdata_basehash;
        sample->bytes = (uint32_t)bytes;
    }
    return sample;
}

struct ddsi_serdata *opaque_sample(const struct ddsi_sertype *type, const void *data, size_t bytes)
{
    struct opaque *sample = make(type, SDK_DATA, bytes);
    if (sample)
        memcpy(sample->data, data, bytes);
    return (struct ddsi_serdata *)sample;
}

static struct ddsi_serdata *from_fragments(const struct ddsi_sertype *type,
                                           enum ddsi_serdata_kind kind,
                                           const struct nn_rdata *fragment, size_t bytes)
{
    struct opaque *sample = make(type, kind, bytes);
    for (; sample && fragment; fragment = fragment->nextfrag)
        if (fragment->min < fragment->maxp1 && fragment->maxp1 <= bytes)
            memcpy(sample->data + fragment->min,
                   NN_RMSG_PAYLOADOFF(fragment->rmsg, NN_RDATA_PAYLOAD_OFF(fragment)),
                   fragment->maxp1 - fragment->min);
    return (struct ddsi_serdata *)sample;
}

static struct ddsi_serdata *from_pieces(const struct ddsi_sertype *type,
                                        enum ddsi_serdata_kind kind, ddsrt_msg_iovlen_t count,
                                        const ddsrt_iovec_t *pieces, size_t bytes)
{
    struct opaque *sample = make(type, kind, bytes);
    for (size_t i = 0, done = 0; sample && i < count; i++) {
        size_t part = pieces[i].iov_len < bytes - done ? pieces[i].iov_len : bytes - done;
        memcpy(sample->data + done, pieces[i].iov_base, part);
        done += part;
    }
    return (struct ddsi_serdata *)sample;
}

static struct ddsi_serdata *from_keyhash(const struct ddsi_sertype *type,
                                         const struct ddsi_keyhash *hash)
{
    return (struct ddsi_serdata *)make(type, SDK_KEY, HEADER_BYTES);
}

static struct ddsi_serdata *to_untyped(const struct ddsi_serdata *sample)
{
    struct ddsi_serdata *key = from_keyhash(sample->type, NULL);
    if (key)
        key->type = NULL;
    return key;
}

static uint32_t size_of(const struct ddsi_serdata *sample)
{
    return ((const struct opaque *)sample)->bytes;
}

static void copy_out(const struct ddsi_serdata *sample, size_t offset, size_t bytes, void *to)
{
    memcpy(to, ((const struct opaque *)sample)->data + offset, bytes);
}

static struct ddsi_serdata *lend(const struct ddsi_serdata *sample, size_t offset, size_t bytes,
                                 ddsrt_iovec_t *piece)
{
    *piece = (ddsrt_iovec_t){((struct opaque *)sample)->data + offset, bytes};
    return ddsi_serdata_ref(sample);
}

static void take_back(struct ddsi_serdata *sample, const ddsrt_iovec_t *piece)
{
    ddsi_serdata_unref(sample);
}

static bool same_key(const struct ddsi_serdata *a, const struct ddsi_serdata *b)
{
    return true;
}

static void hash_key(const struct ddsi_serdata *sample, struct ddsi_keyhash *hash, bool md5)
{
    memset(hash, 0, sizeof *hash);
}

static size_t print(const struct ddsi_sertype *type, const struct ddsi_serdata *sample, char *text,
                    size_t capacity)
{
    text[0] = 0;
    return 0;
}

static void free_sample(struct ddsi_serdata *sample)
{
    free(sample);
}

/* Cyclone has already compared the names. */
static bool same_type(const struct ddsi_sertype *a, const struct ddsi_sertype *b)
{
    return true;
}

static uint32_t hash_type(const struct ddsi_sertype *type)
{
    return 0;
}

static void free_type(struct ddsi_sertype *type)
{
    ddsi_sertype_fini(type);
    free(type);
}

/* The operations left out serve dds_write, dds_take and their kin, which this type is not for. */
struct ddsi_sertype *opaque_type(const char *name)
{
    static const struct ddsi_sertype_ops type_operations = {
        .version = ddsi_sertype_v0,
        .free = free_type,
        .equal = same_type,
        .hash = hash_type,
    };
    static const struct ddsi_serdata_ops sample_operations = {
        .eqkey = same_key,
        .get_size = size_of,
        .from_ser = from_fragments,
        .from_ser_iov = from_pieces,
        .from_keyhash = from_keyhash,
        .to_ser = copy_out,
        .to_ser_ref = lend,
        .to_ser_unref = take_back,
        .to_untyped = to_untyped,
        .free = free_sample,
        .print = print,
        .get_keyhash = hash_key,
    };
    struct ddsi_sertype *type = calloc(1, sizeof *type);
    if (type) {
        ddsi_sertype_init_flags(type, name, &type_operations, &sample_operations,
                                DDSI_SERTYPE_FLAG_TOPICKIND_NO_KEY);
        type->allowed_data_representation = DDS_DATA_REPRESENTATION_FLAG_XCDR1;
    }
    return type;
}
