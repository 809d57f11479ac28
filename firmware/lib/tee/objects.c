/* Objects, which the OS keeps. */
#include "runtime.h"

const struct tee_attribute *bh_ta_attributes(struct tee_attribute to[TEE_MAX_ATTRIBUTES],
                                             const TEE_Attribute *from, uint32_t count)
{
    for (uint32_t index = 0; index < count && index < TEE_MAX_ATTRIBUTES; index++, from++) {
        bool is_value = from->attributeID & TEE_ATTR_FLAG_VALUE;
        to[index] = (struct tee_attribute){
            .id = from->attributeID,
            .first = is_value ? from->content.value.a : (uint64_t)from->content.ref.buffer,
            .second = is_value ? from->content.value.b : from->content.ref.length};
    }
    return to;
}

static void give_info(TEE_ObjectInfo *to, const struct tee_object_info *from)
{
    *to = (TEE_ObjectInfo){.objectType = from->type,
                           .objectSize = from->bits,
                           .maxObjectSize = from->max_bits,
                           .objectUsage = from->usage,
                           .dataSize = from->data_bytes,
                           .dataPosition = from->position,
                           .handleFlags = from->flags};
}

TEE_Result TEE_GetObjectInfo1(TEE_ObjectHandle object, TEE_ObjectInfo *info)
{
    struct tee_object_info found = {0};
    TEE_Result result = CALL(TEE_CALL_OBJECT_INFO, object, &found);
    give_info(info, &found);
    return result;
}

TEE_Result TEE_RestrictObjectUsage1(TEE_ObjectHandle object, uint32_t usage)
{
    return CALL(TEE_CALL_OBJECT_RESTRICT, object, usage);
}

TEE_Result TEE_GetObjectBufferAttribute(TEE_ObjectHandle object, uint32_t id, void *out,
                                        bh_tee_size *out_bytes)
{
    return CALL_OUT(TEE_CALL_OBJECT_BUFFER, object, out, out_bytes, id);
}

TEE_Result TEE_GetObjectValueAttribute(TEE_ObjectHandle object, uint32_t id, uint32_t *a,
                                       uint32_t *b)
{
    uint32_t halves[2] = {0};
    TEE_Result result = CALL(TEE_CALL_OBJECT_VALUE, object, halves, id);
    if (a && !result)
        *a = halves[0];
    if (b && !result)
        *b = halves[1];
    return result;
}

void TEE_CloseObject(TEE_ObjectHandle object)
{
    if (object)
        CALL(TEE_CALL_OBJECT_CLOSE, object);
}

TEE_Result TEE_AllocateTransientObject(uint32_t type, uint32_t max_bits, TEE_ObjectHandle *object)
{
    return CALL(TEE_CALL_OBJECT_ALLOCATE, type, max_bits, object);
}

void TEE_FreeTransientObject(TEE_ObjectHandle object)
{
    if (object)
        CALL(TEE_CALL_OBJECT_FREE, object);
}

void TEE_ResetTransientObject(TEE_ObjectHandle object)
{
    if (object)
        CALL(TEE_CALL_OBJECT_RESET, object);
}

TEE_Result TEE_PopulateTransientObject(TEE_ObjectHandle object, const TEE_Attribute *attributes,
                                       uint32_t count)
{
    return CALL(TEE_CALL_OBJECT_POPULATE, object, ATTRIBUTES(attributes, count));
}

void TEE_InitRefAttribute(TEE_Attribute *attribute, uint32_t id, const void *data,
                          bh_tee_size bytes)
{
    if (id & TEE_ATTR_FLAG_VALUE)
        bh_ta_fail("it gave TEE_InitRefAttribute the id of a value");
    *attribute = (TEE_Attribute){id, {.ref = {(void *)data, bytes}}};
}

void TEE_InitValueAttribute(TEE_Attribute *attribute, uint32_t id, uint32_t a, uint32_t b)
{
    if (!(id & TEE_ATTR_FLAG_VALUE))
        bh_ta_fail("it gave TEE_InitValueAttribute the id of a buffer");
    *attribute = (TEE_Attribute){id, {.value = {a, b}}};
}

TEE_Result TEE_CopyObjectAttributes1(TEE_ObjectHandle to, TEE_ObjectHandle from)
{
    return CALL(TEE_CALL_OBJECT_COPY, to, from);
}

TEE_Result TEE_GenerateKey(TEE_ObjectHandle object, uint32_t bits, const TEE_Attribute *attributes,
                           uint32_t count)
{
    return CALL(TEE_CALL_OBJECT_GENERATE, object, ATTRIBUTES(attributes, count), bits);
}

TEE_Result TEE_OpenPersistentObject(uint32_t storage, const void *id, bh_tee_size id_bytes,
                                    uint32_t flags, TEE_ObjectHandle *object)
{
    return CALL(TEE_CALL_STORAGE_OPEN, storage, id, id_bytes, flags, object);
}

TEE_Result TEE_CreatePersistentObject(uint32_t storage, const void *id, bh_tee_size id_bytes,
                                      uint32_t flags, TEE_ObjectHandle attributes, const void *data,
                                      bh_tee_size data_bytes, TEE_ObjectHandle *object)
{
    /* In version 1.1 a transient object stays one, even if no new handle is wanted. */
    TEE_ObjectHandle unwanted = TEE_HANDLE_NULL;
    if (!object && sizeof(bh_tee_size) == sizeof(uint32_t))
        object = &unwanted;
    TEE_Result result = CALL(TEE_CALL_STORAGE_CREATE, storage, id, id_bytes, flags, object,
                             attributes, data, data_bytes);
    TEE_CloseObject(unwanted);
    return result;
}

TEE_Result TEE_CloseAndDeletePersistentObject1(TEE_ObjectHandle object)
{
    return object ? CALL(TEE_CALL_STORAGE_DELETE, object) : TEE_SUCCESS;
}

TEE_Result TEE_RenamePersistentObject(TEE_ObjectHandle object, const void *id, bh_tee_size id_bytes)
{
    return CALL(TEE_CALL_STORAGE_RENAME, object, id, id_bytes);
}

TEE_Result TEE_ReadObjectData(TEE_ObjectHandle object, void *out, bh_tee_size bytes,
                              bh_tee_size *read_bytes)
{
    *read_bytes = bytes;
    return CALL_OUT(TEE_CALL_STORAGE_READ, object, out, read_bytes, 0);
}

TEE_Result TEE_WriteObjectData(TEE_ObjectHandle object, const void *data, bh_tee_size bytes)
{
    return CALL(TEE_CALL_STORAGE_WRITE, object, data, bytes);
}

TEE_Result TEE_TruncateObjectData(TEE_ObjectHandle object, bh_tee_size bytes)
{
    return CALL(TEE_CALL_STORAGE_TRUNCATE, object, bytes);
}

TEE_Result TEE_SeekObjectData(TEE_ObjectHandle object, bh_tee_offset offset, TEE_Whence whence)
{
    return CALL(TEE_CALL_STORAGE_SEEK, object, offset, whence);
}

TEE_Result TEE_AllocatePersistentObjectEnumerator(TEE_ObjectEnumHandle *enumerator)
{
    return CALL(TEE_CALL_LIST_ALLOCATE, enumerator);
}

void TEE_FreePersistentObjectEnumerator(TEE_ObjectEnumHandle enumerator)
{
    if (enumerator)
        CALL(TEE_CALL_LIST_FREE, enumerator);
}

void TEE_ResetPersistentObjectEnumerator(TEE_ObjectEnumHandle enumerator)
{
    CALL(TEE_CALL_LIST_RESET, enumerator);
}

TEE_Result TEE_StartPersistentObjectEnumerator(TEE_ObjectEnumHandle enumerator, uint32_t storage)
{
    return CALL(TEE_CALL_LIST_START, enumerator, storage);
}

TEE_Result TEE_GetNextPersistentObject(TEE_ObjectEnumHandle enumerator, TEE_ObjectInfo *info,
                                       void *id, bh_tee_size *id_bytes)
{
    struct tee_object_info found = {0};
    uint64_t bytes = 0;
    TEE_Result result = CALL(TEE_CALL_LIST_NEXT, enumerator, id, &bytes, &found);
    *id_bytes = (bh_tee_size)bytes;
    if (info)
        give_info(info, &found);
    return result;
}

static void insist(TEE_Result result)
{
    if (result)
        TEE_Panic(result);
}

void TEE_GetObjectInfo(TEE_ObjectHandle object, TEE_ObjectInfo *info)
{
    insist(TEE_GetObjectInfo1(object, info));
}

void TEE_RestrictObjectUsage(TEE_ObjectHandle object, uint32_t usage)
{
    insist(TEE_RestrictObjectUsage1(object, usage));
}

void TEE_CopyObjectAttributes(TEE_ObjectHandle to, TEE_ObjectHandle from)
{
    insist(TEE_CopyObjectAttributes1(to, from));
}

void TEE_CloseAndDeletePersistentObject(TEE_ObjectHandle object)
{
    insist(TEE_CloseAndDeletePersistentObject1(object));
}
