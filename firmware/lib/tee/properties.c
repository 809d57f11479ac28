/* The three sets of properties, and their enumerators. All is in the TA's own memory. */
#include <stdio.h>
#include <string.h>

#include "runtime.h"

enum { TEXT_BYTES = 48, UUID_TEXT_BYTES = 37, ENUMERATOR_MAGIC = 0x50726f70 };

struct bh_tee_properties {
    uint32_t magic;
    const struct user_ta_property *current; /* NULL until it is started */
};

static TEE_Identity client;

static const struct user_ta_property of_client[] = {
    {"gpd.client.identity", USER_TA_PROP_TYPE_IDENTITY, &client},
    {0},
};

static const struct user_ta_property of_implementation[] = {
    {"gpd.tee.apiversion", USER_TA_PROP_TYPE_STRING, "1.3.1"},
    {"gpd.tee.internalCore.version", USER_TA_PROP_TYPE_U32,
     &(const uint32_t){TEE_CORE_API_VERSION}},
    {"gpd.tee.description", USER_TA_PROP_TYPE_STRING, "Bulkhead tenant"},
    /* The secure world's own timer. */
    {"gpd.tee.systemTime.protectionLevel", USER_TA_PROP_TYPE_U32, &(const uint32_t){1000}},
    /* Whatever Linux gives. */
    {"gpd.tee.trustedStorage.antiRollback.protectionLevel", USER_TA_PROP_TYPE_U32,
     &(const uint32_t){100}},
    {"gpd.tee.cryptography.ecc", USER_TA_PROP_TYPE_BOOL, &(const bool){true}},
    {0},
};

/* NULL if the handle is no set. */
static const struct user_ta_property *first_of(TEE_PropSetHandle set)
{
    client.login = bh_ta_entry->login;
    uuid_turn(&client.uuid, bh_ta_entry->client);
    return set == TEE_PROPSET_CURRENT_TA           ? bh_ta_own_properties
           : set == TEE_PROPSET_CURRENT_CLIENT     ? of_client
           : set == TEE_PROPSET_TEE_IMPLEMENTATION ? of_implementation
                                                   : NULL;
}

static TEE_PropSetHandle checked(TEE_PropSetHandle enumerator)
{
    if (!enumerator || first_of(enumerator) || enumerator->magic != ENUMERATOR_MAGIC)
        bh_ta_fail("it passed a handle that is no enumerator of properties");
    return enumerator;
}

static const struct user_ta_property *current_of(TEE_PropSetHandle enumerator)
{
    const struct user_ta_property *property = checked(enumerator)->current;
    return property && property->name ? property : NULL;
}

static const struct user_ta_property *find(TEE_PropSetHandle set, const char *name)
{
    const struct user_ta_property *property = first_of(set);
    if (!property)
        return current_of(set);
    while (property->name && strcmp(property->name, name) != 0)
        property++;
    return property->name ? property : NULL;
}

static TEE_Result get(TEE_PropSetHandle set, const char *name, enum user_ta_prop_type type,
                      void *value, size_t bytes)
{
    const struct user_ta_property *property = find(set, name);
    if (!property || property->type != type)
        return property ? TEE_ERROR_BAD_FORMAT : TEE_ERROR_ITEM_NOT_FOUND;
    memcpy(value, property->value, bytes);
    return TEE_SUCCESS;
}

TEE_Result TEE_GetPropertyAsBool(TEE_PropSetHandle set, const char *name, bool *value)
{
    return get(set, name, USER_TA_PROP_TYPE_BOOL, value, sizeof *value);
}

TEE_Result TEE_GetPropertyAsU32(TEE_PropSetHandle set, const char *name, uint32_t *value)
{
    return get(set, name, USER_TA_PROP_TYPE_U32, value, sizeof *value);
}

TEE_Result TEE_GetPropertyAsU64(TEE_PropSetHandle set, const char *name, uint64_t *value)
{
    uint32_t narrow;
    if (TEE_GetPropertyAsU32(set, name, &narrow))
        return get(set, name, USER_TA_PROP_TYPE_U64, value, sizeof *value);
    *value = narrow;
    return TEE_SUCCESS;
}

TEE_Result TEE_GetPropertyAsUUID(TEE_PropSetHandle set, const char *name, TEE_UUID *value)
{
    return get(set, name, USER_TA_PROP_TYPE_UUID, value, sizeof *value);
}

TEE_Result TEE_GetPropertyAsIdentity(TEE_PropSetHandle set, const char *name, TEE_Identity *value)
{
    return get(set, name, USER_TA_PROP_TYPE_IDENTITY, value, sizeof *value);
}

static TEE_Result give_text(const char *text, char *to, bh_tee_size *bytes)
{
    size_t room = *bytes, needed = strlen(text) + 1;
    *bytes = (bh_tee_size)needed;
    if (room < needed)
        return TEE_ERROR_SHORT_BUFFER;
    memcpy(to, text, needed);
    return TEE_SUCCESS;
}

static const char *write_uuid(char text[UUID_TEXT_BYTES], const TEE_UUID *uuid)
{
    const uint8_t *node = uuid->clockSeqAndNode;
    snprintf(text, UUID_TEXT_BYTES, "%08x-%04x-%04x-%02x%02x-%02x%02x%02x%02x%02x%02x",
             uuid->timeLow, uuid->timeMid, uuid->timeHiAndVersion, node[0], node[1], node[2],
             node[3], node[4], node[5], node[6], node[7]);
    return text;
}

static const char *as_text(const struct user_ta_property *property, char text[TEXT_BYTES])
{
    const TEE_Identity *identity = property->value;
    char uuid[UUID_TEXT_BYTES];
    switch (property->type) {
    case USER_TA_PROP_TYPE_BOOL:
        return *(const bool *)property->value ? "true" : "false";
    case USER_TA_PROP_TYPE_U32:
        snprintf(text, TEXT_BYTES, "%" PRIu32, *(const uint32_t *)property->value);
        return text;
    case USER_TA_PROP_TYPE_U64:
        snprintf(text, TEXT_BYTES, "%" PRIu64, *(const uint64_t *)property->value);
        return text;
    case USER_TA_PROP_TYPE_UUID:
        return write_uuid(text, property->value);
    case USER_TA_PROP_TYPE_IDENTITY:
        snprintf(text, TEXT_BYTES, "%u:%s", identity->login, write_uuid(uuid, &identity->uuid));
        return text;
    default:
        return property->value;
    }
}

TEE_Result TEE_GetPropertyAsString(TEE_PropSetHandle set, const char *name, char *text,
                                   bh_tee_size *bytes)
{
    const struct user_ta_property *property = find(set, name);
    char made[TEXT_BYTES];
    return property ? give_text(as_text(property, made), text, bytes) : TEE_ERROR_ITEM_NOT_FOUND;
}

TEE_Result TEE_GetPropertyAsBinaryBlock(TEE_PropSetHandle set, const char *name, void *block,
                                        bh_tee_size *bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const struct user_ta_property *property = find(set, name);
    if (!property)
        return TEE_ERROR_ITEM_NOT_FOUND;
    if (property->type != USER_TA_PROP_TYPE_BINARY_BLOCK)
        return TEE_ERROR_BAD_FORMAT;
    const char *text = property->value;
    size_t count = strspn(text, digits), room = *bytes;
    if (count % 4 == 1 || text[count + strspn(text + count, "=")])
        return TEE_ERROR_BAD_FORMAT;
    *bytes = (bh_tee_size)(count * 6 / 8);
    if (room < *bytes)
        return TEE_ERROR_SHORT_BUFFER;
    uint8_t *to = block;
    for (size_t index = 0, held = 0, held_bits = 0; index < count; index++) {
        held = held << 6 | (size_t)(strchr(digits, text[index]) - digits);
        if ((held_bits += 6) >= 8)
            *to++ = (uint8_t)(held >> (held_bits -= 8));
    }
    return TEE_SUCCESS;
}

TEE_Result TEE_AllocatePropertyEnumerator(TEE_PropSetHandle *enumerator)
{
    if (!(*enumerator = TEE_Malloc(sizeof **enumerator, TEE_MALLOC_FILL_ZERO)))
        return TEE_ERROR_OUT_OF_MEMORY;
    (*enumerator)->magic = ENUMERATOR_MAGIC;
    return TEE_SUCCESS;
}

void TEE_FreePropertyEnumerator(TEE_PropSetHandle enumerator)
{
    if (enumerator)
        TEE_Free(checked(enumerator));
}

void TEE_StartPropertyEnumerator(TEE_PropSetHandle enumerator, TEE_PropSetHandle set)
{
    if (!(checked(enumerator)->current = first_of(set)))
        bh_ta_fail("it passed a handle that is no set of properties");
}

void TEE_ResetPropertyEnumerator(TEE_PropSetHandle enumerator)
{
    checked(enumerator)->current = NULL;
}

TEE_Result TEE_GetPropertyName(TEE_PropSetHandle enumerator, void *name, bh_tee_size *bytes)
{
    const struct user_ta_property *property = current_of(enumerator);
    return property ? give_text(property->name, name, bytes) : TEE_ERROR_ITEM_NOT_FOUND;
}

TEE_Result TEE_GetNextProperty(TEE_PropSetHandle enumerator)
{
    if (current_of(enumerator))
        enumerator->current++;
    return current_of(enumerator) ? TEE_SUCCESS : TEE_ERROR_ITEM_NOT_FOUND;
}
