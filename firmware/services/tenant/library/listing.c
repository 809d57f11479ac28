/* Enumerators of a TA's persistent objects, which go by the order of the files' names. */
#include <stdlib.h>
#include <string.h>

#include "files.h"
#include "objects.h"

struct listing {
    struct handle handle;
    struct file_name last; /* empty until it is started */
};

static const struct handle_kind listing_kind = {"passed a handle that is none of its enumerators",
                                                sizeof(struct listing), NULL};

TEE_Result on_list_allocate(const uint64_t x[8])
{
    uint8_t *place = handle_place(x[0]);
    return handle_give(place, handle_new(&listing_kind));
}

TEE_Result on_list_free(const uint64_t x[8])
{
    handle_free(handle_find(&listing_kind, x[0]));
    return TEE_SUCCESS;
}

TEE_Result on_list_reset(const uint64_t x[8])
{
    struct listing *listing = handle_find(&listing_kind, x[0]);
    listing->last = (struct file_name){0};
    return TEE_SUCCESS;
}

TEE_Result on_list_start(const uint64_t x[8])
{
    struct listing *listing = handle_find(&listing_kind, x[0]);
    struct file_name ahead = file_name_first();
    TEE_Result result = is_private_storage(x[1]) ? file_next(&ahead) : TEE_ERROR_ITEM_NOT_FOUND;
    listing->last = result ? (struct file_name){0} : file_name_first();
    return result;
}

/* A file that is corrupt gives that result, and the next call goes on after it. */
TEE_Result on_list_next(const uint64_t x[8])
{
    struct listing *listing = handle_find(&listing_kind, x[0]);
    uint8_t *id = writable(x[1], TEE_OBJECT_ID_MAX_LEN), *file = NULL;
    uint8_t *id_bytes = writable(x[2], sizeof(uint64_t));
    uint8_t *info = writable(x[3], sizeof(struct tee_object_info));
    struct record record;
    TEE_Result result =
        *listing->last.digits ? file_next(&listing->last) : TEE_ERROR_ITEM_NOT_FOUND;
    if (!result && !(result = file_read(&listing->last, &record, &file))) {
        const struct key *key = &record.key;
        struct tee_object_info found = {key->type,
                                        key->bits,
                                        key->max_bits,
                                        key->usage,
                                        record.data_bytes,
                                        0,
                                        TEE_HANDLE_FLAG_PERSISTENT | TEE_HANDLE_FLAG_INITIALIZED};
        memcpy(id, record.id.data, record.id.bytes);
        memcpy(id_bytes, &(uint64_t){record.id.bytes}, sizeof(uint64_t));
        memcpy(info, &found, sizeof found);
    }
    free(file);
    return result;
}
