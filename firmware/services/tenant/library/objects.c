/* Transient objects, and what all objects have in common. */
#include "objects.h"

#include <string.h>

#include "crypto.h"

static void release(void *whole)
{
    struct object *object = whole;
    if (object->stored)
        stored_close(object);
    key_free(&object->own);
}

const struct handle_kind object_kind = {"passed a handle that is none of its objects",
                                        sizeof(struct object), release};

struct object *object_filled(uint64_t number)
{
    struct object *object = handle_find(&object_kind, number);
    require(object->stored || object->key->bits, "passed an object that is not initialized");
    return object;
}

static struct object *transient(uint64_t number)
{
    struct object *object = handle_find(&object_kind, number);
    require(!object->stored, "passed a persistent object for a transient one");
    return object;
}

struct key *object_empty_key(uint64_t number)
{
    struct key *key = transient(number)->key;
    require(!key->bits, "passed an object that is already initialized");
    return key;
}

TEE_Result on_object_info(const uint64_t x[8])
{
    const struct object *object = handle_find(&object_kind, x[0]);
    const struct key *key = object->key;
    struct tee_object_info info = {key->type, key->bits,        key->max_bits, key->usage,
                                   0,         object->position, object->flags};
    if (object->stored || key->bits)
        info.flags |= TEE_HANDLE_FLAG_INITIALIZED;
    if (object->stored) {
        info.flags |= TEE_HANDLE_FLAG_PERSISTENT;
        info.data_bytes = stored_data_bytes(object->stored);
    }
    memcpy(writable(x[1], sizeof info), &info, sizeof info);
    return TEE_SUCCESS;
}

TEE_Result on_object_restrict(const uint64_t x[8])
{
    struct object *object = handle_find(&object_kind, x[0]);
    if (object->stored)
        return stored_restrict(object->stored, x[1]);
    object->key->usage &= x[1];
    return TEE_SUCCESS;
}

static const uint8_t *extract(uint64_t number, uint32_t id, bool is_value, size_t *bytes)
{
    const struct key *key = object_filled(number)->key;
    require(!(id & TEE_ATTR_FLAG_VALUE) != is_value, "took a value for a buffer, or the reverse");
    require(id & TEE_ATTR_FLAG_PUBLIC || key->usage & TEE_USAGE_EXTRACTABLE,
            "asked for a secret that is not extractable");
    return key_find(key, id, bytes);
}

TEE_Result on_object_buffer(const uint64_t x[8])
{
    size_t bytes;
    const uint8_t *data = extract(x[0], x[3], false, &bytes);
    struct output output = output_at(x + 1);
    if (!data)
        return TEE_ERROR_ITEM_NOT_FOUND;
    uint8_t *to = output_claim(&output, bytes);
    if (!to)
        return TEE_ERROR_SHORT_BUFFER;
    memcpy(to, data, bytes);
    return TEE_SUCCESS;
}

TEE_Result on_object_value(const uint64_t x[8])
{
    size_t bytes;
    const uint8_t *data = extract(x[0], x[2], true, &bytes);
    if (!data)
        return TEE_ERROR_ITEM_NOT_FOUND;
    memcpy(writable(x[1], bytes), data, bytes);
    return TEE_SUCCESS;
}

TEE_Result on_object_close(const uint64_t x[8])
{
    handle_free(handle_find(&object_kind, x[0]));
    return TEE_SUCCESS;
}

TEE_Result on_object_allocate(const uint64_t x[8])
{
    uint8_t *place = handle_place(x[2]);
    if (!key_size_is_valid(x[0], x[1]))
        return TEE_ERROR_NOT_SUPPORTED;
    struct object *object = handle_new(&object_kind);
    if (object && !key_make(object->key = &object->own, x[0], x[1])) {
        handle_free(object);
        return TEE_ERROR_OUT_OF_MEMORY;
    }
    return handle_give(place, object);
}

TEE_Result on_object_free(const uint64_t x[8])
{
    handle_free(transient(x[0]));
    return TEE_SUCCESS;
}

TEE_Result on_object_reset(const uint64_t x[8])
{
    struct key *key = transient(x[0])->key;
    key_clear(key);
    key->usage = UINT32_MAX;
    return TEE_SUCCESS;
}

static bool is_secret(const struct key *key)
{
    return key_type(key->type)->ids[0] == TEE_ATTR_SECRET_VALUE;
}

static bool is_rsa(const struct key *key)
{
    return key_type(key->type)->ids[0] == TEE_ATTR_RSA_MODULUS;
}

/* A number may come with any count of leading zeros. It keeps those that a key of its size has
 * room for, so that it fits wherever the key does. */
static void add_attribute(struct key *key, const struct attribute *attribute, size_t key_bytes)
{
    const uint8_t *data = attribute->data;
    size_t bytes = attribute->bytes;
    if (!(attribute->id & TEE_ATTR_FLAG_VALUE)) {
        for (; bytes > key_bytes && !*data; bytes--)
            data++;
        require(bytes <= key_bytes, "passed an attribute that is too long for its key");
    }
    memcpy(key_add(key, attribute->id, bytes), data, bytes);
}

/* By the attribute that decides it. */
static size_t size_in_bits(const struct key *key, const struct attribute *first)
{
    if (!is_rsa(key))
        return is_secret(key) ? 8 * first->bytes : curve_bits(first->value[0]);
    for (size_t at = 0; at < first->bytes; at++)
        if (first->data[at])
            return 8 * (first->bytes - at);
    return 0;
}

TEE_Result on_object_populate(const uint64_t x[8])
{
    struct key *key = object_empty_key(x[0]);
    const struct key_type *type = key_type(key->type);
    struct attributes given;
    attributes_at(&given, x + 1);
    require(given.count == type->needed || given.count == type->count,
            "passed more or fewer attributes than the type has");
    for (size_t index = 0; index < given.count; index++)
        require(attribute_find(&given, type->ids[index]), "left out an attribute of the type");
    size_t bits = size_in_bits(key, attribute_find(&given, type->ids[0]));
    require(bits <= key->max_bits, "passed a key that is too long for the object");
    if (!key_size_is_valid(key->type, bits))
        return TEE_ERROR_BAD_PARAMETERS;
    for (size_t index = 0; index < given.count; index++)
        add_attribute(key, &given.each[index], bytes_for(bits));
    key->bits = bits;
    TEE_Result result = is_secret(key) ? TEE_SUCCESS
                        : is_rsa(key)  ? rsa_check(key)
                                       : ecc_check(key);
    if (result)
        key_clear(key);
    return result;
}

TEE_Result on_object_copy(const uint64_t x[8])
{
    struct key *to = object_empty_key(x[0]);
    const struct key *from = object_filled(x[1])->key;
    require(key_accepts(to, from), "copied a key to an object of another type, or a smaller one");
    key_copy(to, from);
    to->usage &= from->usage;
    return TEE_SUCCESS;
}

TEE_Result on_object_generate(const uint64_t x[8])
{
    struct key *key = object_empty_key(x[0]);
    struct attributes given;
    attributes_at(&given, x + 1);
    require(is_secret(key) || key->type & KEY_PAIR_BIT, "asked for half of a key pair");
    require(x[3] <= key->max_bits && key_size_is_valid(key->type, x[3]),
            "asked for a size of key that the object cannot have");
    key->bits = x[3];
    TEE_Result result = TEE_SUCCESS;
    if (is_secret(key))
        bh_random(key_add(key, TEE_ATTR_SECRET_VALUE, key->bits / 8), key->bits / 8);
    else
        result = is_rsa(key) ? rsa_generate(key, &given) : ecc_generate(key, &given);
    if (result)
        key_clear(key);
    return result;
}
