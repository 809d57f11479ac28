#include "files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { OPTEE_STORAGE_PRIVATE_REE = 0x80000000U };

_Static_assert((int)SEALED_NAME_DIGITS < BH_TEE_FILE_NAME_BYTES, "a service has room for a name");

bool is_private_storage(uint64_t storage)
{
    return storage == TEE_STORAGE_PRIVATE || storage == OPTEE_STORAGE_PRIVATE_REE;
}

static const struct sealed_keys *callers_keys(void)
{
    static struct sealed_keys keys;
    static uint8_t owner[BH_UUID_BYTES];
    if (!*keys.prefix || memcmp(owner, app_uuid(caller), sizeof owner) != 0)
        sealed_derive(&keys, BIRTH->secret, memcpy(owner, app_uuid(caller), sizeof owner));
    return &keys;
}

struct file_name file_name_of(const struct object_id *id)
{
    struct file_name name;
    sealed_name(name.digits, callers_keys(), id);
    return name;
}

struct file_name file_name_first(void)
{
    struct file_name name = {0};
    memcpy(name.digits, callers_keys()->prefix, SEALED_PREFIX_DIGITS);
    return name;
}

static TEE_Result ask(struct bh_tee_service *service, const struct file_name *name, void *data)
{
    memcpy(service->name, name->digits, sizeof name->digits);
    switch (-linux_serve(service, data)) {
    case 0:
        return TEE_SUCCESS;
    case ENOENT:
        return TEE_ERROR_ITEM_NOT_FOUND;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return TEE_ERROR_STORAGE_NO_SPACE;
    default:
        return TEE_ERROR_STORAGE_NOT_AVAILABLE;
    }
}

TEE_Result file_next(struct file_name *name)
{
    struct bh_tee_service service = {.kind = BH_TEE_NEXT};
    TEE_Result result = ask(&service, name, NULL);
    if (result)
        return result;
    if (strncmp(service.name, name->digits, SEALED_PREFIX_DIGITS) != 0)
        return TEE_ERROR_ITEM_NOT_FOUND;
    /* Or Linux could show the same object over and over. */
    if (strncmp(service.name, name->digits, SEALED_NAME_DIGITS) <= 0)
        return TEE_ERROR_STORAGE_NOT_AVAILABLE;
    memcpy(name->digits, service.name, SEALED_NAME_DIGITS);
    return TEE_SUCCESS;
}

TEE_Result file_find(const struct file_name *name)
{
    return ask(&(struct bh_tee_service){.kind = BH_TEE_READ}, name, NULL);
}

TEE_Result file_remove(const struct file_name *name)
{
    return ask(&(struct bh_tee_service){.kind = BH_TEE_REMOVE}, name, NULL);
}

static TEE_Result move(enum bh_tee_service_kind kind, const struct file_name *name, uint8_t *file,
                       size_t bytes)
{
    for (size_t at = 0; at < bytes; at += BH_TEE_SERVICE_BYTES) {
        uint32_t step = bytes - at < BH_TEE_SERVICE_BYTES ? bytes - at : BH_TEE_SERVICE_BYTES;
        struct bh_tee_service service = {.kind = kind, .offset = at, .bytes = step};
        TEE_Result result = ask(&service, name, file + at);
        if (result)
            return result;
    }
    return TEE_SUCCESS;
}

/* What Linux leaves out of a read stays zero, and fails with the tag. */
TEE_Result file_read(const struct file_name *name, struct record *record, uint8_t **file)
{
    struct bh_tee_service size = {.kind = BH_TEE_READ};
    *file = NULL;
    TEE_Result result = ask(&size, name, NULL);
    if (result)
        return result;
    if (size.total > SEALED_MAX_BYTES)
        return TEE_ERROR_CORRUPT_OBJECT;
    if (!(*file = calloc(1, size.total)))
        return TEE_ERROR_OUT_OF_MEMORY;
    result = move(BH_TEE_READ, name, *file, size.total);
    return result ? result : sealed_open(record, callers_keys(), name->digits, *file, size.total);
}

TEE_Result file_write(const struct record *record)
{
    struct file_name name = file_name_of(&record->id);
    uint8_t salt[SEALED_NONCE_BYTES], *file = calloc(1, sealed_bytes(record));
    if (!file)
        return TEE_ERROR_OUT_OF_MEMORY;
    bh_random(salt, sizeof salt);
    sealed_make(file, callers_keys(), record, salt);
    TEE_Result result = move(BH_TEE_DRAFT, &name, file, sealed_bytes(record));
    free(file);
    if (!result)
        result = ask(&(struct bh_tee_service){.kind = BH_TEE_COMMIT}, &name, NULL);
    return result == TEE_ERROR_ITEM_NOT_FOUND ? TEE_ERROR_STORAGE_NOT_AVAILABLE : result;
}
