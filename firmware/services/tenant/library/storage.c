/* Persistent objects. One that is open is all in memory, so Linux cannot change it under a TA. Each
 * change is written as a whole new file, and takes effect in memory only once Linux has that. */
#include <stdlib.h>
#include <string.h>

#include "files.h"
#include "objects.h"

enum {
    READ = TEE_DATA_FLAG_ACCESS_READ,
    WRITE = TEE_DATA_FLAG_ACCESS_WRITE,
    META = TEE_DATA_FLAG_ACCESS_WRITE_META,
    KEPT_FLAGS = READ | WRITE | META | TEE_DATA_FLAG_SHARE_READ | TEE_DATA_FLAG_SHARE_WRITE,
};

struct stored {
    struct stored *next;
    struct file_name name; /* which also tells one TA's from another's */
    struct record record;
    struct object *opens;
};

static struct stored *all_stored;

static struct stored *find_open(const struct file_name *name)
{
    struct stored *stored = all_stored;
    while (stored && strcmp(stored->name.digits, name->digits) != 0)
        stored = stored->next;
    return stored;
}

static void discard(struct stored *stored)
{
    struct stored **link = &all_stored;
    while (*link != stored)
        link = &(*link)->next;
    *link = stored->next;
    key_free(&stored->record.key);
    free(stored->record.data);
    free(stored);
}

static uint8_t *copy_of(const uint8_t *data, size_t bytes, size_t new_bytes)
{
    uint8_t *copy = calloc(1, new_bytes ? new_bytes : 1);
    if (copy && bytes)
        memcpy(copy, data, bytes < new_bytes ? bytes : new_bytes);
    return copy;
}

static struct object *add_open(struct stored *stored, uint32_t flags)
{
    struct object *object = handle_new(&object_kind);
    if (object) {
        object->stored = stored;
        object->key = &stored->record.key;
        object->flags = flags & KEPT_FLAGS;
        object->next_open = stored->opens;
        stored->opens = object;
    }
    return object;
}

/* With its own copy of the record. NULL if there is no memory. */
static struct object *open_first(const struct record *record, uint32_t flags)
{
    struct stored *stored = calloc(1, sizeof *stored);
    if (!stored)
        return NULL;
    *stored = (struct stored){all_stored, file_name_of(&record->id), *record, NULL};
    all_stored = stored;
    struct key *key = &stored->record.key;
    key->row = copy_of(key->row, key->bytes, key->bytes);
    key->room = key->bytes;
    key->max_bits = key->bits;
    stored->record.data = copy_of(record->data, record->data_bytes, record->data_bytes);
    struct object *object = key->row && stored->record.data ? add_open(stored, flags) : NULL;
    if (!object)
        discard(stored);
    return object;
}

void stored_close(struct object *object)
{
    struct object **link = &object->stored->opens;
    while (*link != object)
        link = &(*link)->next_open;
    *link = object->next_open;
    if (!object->stored->opens)
        discard(object->stored);
}

uint32_t stored_data_bytes(const struct stored *stored)
{
    return stored->record.data_bytes;
}

TEE_Result stored_restrict(struct stored *stored, uint32_t usage)
{
    struct record changed = stored->record;
    changed.key.usage &= usage;
    TEE_Result result = file_write(&changed);
    if (!result)
        stored->record = changed;
    return result;
}

static bool may_share(const struct stored *stored, uint32_t flags)
{
    uint32_t any = flags, all = flags;
    for (const struct object *each = stored->opens; each; each = each->next_open) {
        any |= each->flags;
        all &= each->flags;
    }
    return !(any & META) && (!(any & READ) || all & TEE_DATA_FLAG_SHARE_READ) &&
           (!(any & WRITE) || all & TEE_DATA_FLAG_SHARE_WRITE);
}

static struct object_id id_at(const uint64_t x[2])
{
    require(x[1] <= TEE_OBJECT_ID_MAX_LEN, "passed an object's id that is too long");
    struct object_id id = {.bytes = x[1]};
    memcpy(id.data, readable(x[0], x[1]), x[1]);
    return id;
}

static uint32_t flags_of(uint64_t flags)
{
    require(!(flags & ~(uint64_t)(KEPT_FLAGS | TEE_DATA_FLAG_OVERWRITE)), "passed an unknown flag");
    return flags;
}

static struct object *persistent(uint64_t number, uint32_t right)
{
    struct object *object = handle_find(&object_kind, number);
    require(object->stored, "passed a transient object for a persistent one");
    require((object->flags & right) == right, "did not open the object for that");
    return object;
}

TEE_Result on_storage_open(const uint64_t x[8])
{
    struct object_id id = id_at(x + 1);
    uint32_t flags = flags_of(x[3]);
    uint8_t *place = handle_place(x[4]), *file;
    if (!is_private_storage(x[0]))
        return TEE_ERROR_ITEM_NOT_FOUND;
    struct file_name name = file_name_of(&id);
    struct stored *stored = find_open(&name);
    if (stored)
        return may_share(stored, flags) ? handle_give(place, add_open(stored, flags))
                                        : TEE_ERROR_ACCESS_CONFLICT;
    struct record record;
    TEE_Result result = file_read(&name, &record, &file);
    if (!result)
        result = handle_give(place, open_first(&record, flags));
    free(file);
    return result;
}

static TEE_Result check_vacant(const struct object_id *id, bool may_overwrite)
{
    struct file_name name = file_name_of(id);
    if (find_open(&name))
        return TEE_ERROR_ACCESS_CONFLICT;
    TEE_Result result = may_overwrite ? TEE_ERROR_ITEM_NOT_FOUND : file_find(&name);
    return result == TEE_ERROR_ITEM_NOT_FOUND ? TEE_SUCCESS
           : result                           ? result
                                              : TEE_ERROR_ACCESS_CONFLICT;
}

TEE_Result on_storage_create(const uint64_t x[8])
{
    static const struct key no_key = {.type = TEE_TYPE_DATA, .usage = UINT32_MAX};
    struct object *source = x[5] ? object_filled(x[5]) : NULL;
    struct record record = {id_at(x + 1), source ? *source->key : no_key, x[7],
                            (uint8_t *)readable(x[6], x[7])};
    uint32_t flags = flags_of(x[3]);
    uint8_t *place = x[4] ? handle_place(x[4]) : NULL;
    if (!is_private_storage(x[0]))
        return TEE_ERROR_ITEM_NOT_FOUND;
    if (x[7] > SEALED_MAX_DATA_BYTES)
        return TEE_ERROR_STORAGE_NO_SPACE;
    TEE_Result result = check_vacant(&record.id, flags & TEE_DATA_FLAG_OVERWRITE);
    bool converts = !place && source && !source->stored;
    if (result || !(place || converts))
        return result ? result : file_write(&record);
    struct object *object = open_first(&record, flags);
    if (object && (result = file_write(&record))) {
        handle_free(object);
        return result;
    }
    if (!object || !converts)
        return handle_give(place, object);
    /* With no place for a new handle, the transient object's becomes it. */
    object->handle.number = source->handle.number;
    handle_free(source);
    return TEE_SUCCESS;
}

TEE_Result on_storage_delete(const uint64_t x[8])
{
    struct object *object = persistent(x[0], META);
    TEE_Result result = file_remove(&object->stored->name);
    handle_free(object);
    return result == TEE_ERROR_ITEM_NOT_FOUND ? TEE_SUCCESS : result;
}

/* The id is in the file, so this takes two steps. If the second fails, the old file may be
 * gone all the same, so the new one stays and the handle is to that. */
TEE_Result on_storage_rename(const uint64_t x[8])
{
    struct stored *stored = persistent(x[0], META)->stored;
    struct record changed = stored->record;
    changed.id = id_at(x + 1);
    struct file_name name = file_name_of(&changed.id);
    TEE_Result result = check_vacant(&changed.id, false);
    if (result || (result = file_write(&changed)))
        return result;
    result = file_remove(&stored->name);
    stored->record = changed;
    stored->name = name;
    return result == TEE_ERROR_ITEM_NOT_FOUND ? TEE_SUCCESS : result;
}

TEE_Result on_storage_read(const uint64_t x[8])
{
    struct object *object = persistent(x[0], READ);
    const struct record *record = &object->stored->record;
    struct output output = output_at(x + 1);
    size_t left = object->position < record->data_bytes ? record->data_bytes - object->position : 0;
    size_t bytes = left < output.room ? left : output.room;
    uint8_t *to = output_claim(&output, bytes);
    if (bytes)
        memcpy(to, record->data + object->position, bytes);
    object->position += bytes;
    return TEE_SUCCESS;
}

/* Gives the data a new size, and then puts `bytes` at `offset`, within that. */
static TEE_Result rewrite(struct record *record, uint64_t size, size_t offset, const uint8_t *data,
                          size_t bytes)
{
    if (size > SEALED_MAX_DATA_BYTES)
        return TEE_ERROR_STORAGE_NO_SPACE;
    struct record changed = *record;
    changed.data_bytes = size;
    if (!(changed.data = copy_of(record->data, record->data_bytes, size)))
        return TEE_ERROR_OUT_OF_MEMORY;
    if (bytes)
        memcpy(changed.data + offset, data, bytes);
    TEE_Result result = file_write(&changed);
    free(result ? changed.data : record->data);
    if (!result)
        *record = changed;
    return result;
}

TEE_Result on_storage_write(const uint64_t x[8])
{
    struct object *object = persistent(x[0], WRITE);
    struct record *record = &object->stored->record;
    const uint8_t *data = readable(x[1], x[2]);
    uint64_t end = object->position + x[2];
    if (end > TEE_DATA_MAX_POSITION)
        return TEE_ERROR_OVERFLOW;
    uint64_t size = end > record->data_bytes ? end : record->data_bytes;
    TEE_Result result = rewrite(record, size, object->position, data, x[2]);
    if (!result)
        object->position = end;
    return result;
}

TEE_Result on_storage_truncate(const uint64_t x[8])
{
    return rewrite(&persistent(x[0], WRITE)->stored->record, x[1], 0, NULL, 0);
}

TEE_Result on_storage_seek(const uint64_t x[8])
{
    struct object *object = persistent(x[0], 0);
    require(x[2] <= TEE_DATA_SEEK_END, "passed an unknown place to seek from");
    const int64_t bases[] = {0, object->position, object->stored->record.data_bytes};
    int64_t position;
    if (__builtin_add_overflow(bases[x[2]], (int64_t)x[1], &position) ||
        position > TEE_DATA_MAX_POSITION)
        return TEE_ERROR_OVERFLOW;
    object->position = position < 0 ? 0 : position;
    return TEE_SUCCESS;
}
