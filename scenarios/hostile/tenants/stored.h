/* How a TA with the vault's UUID reads the vault's object. */
#pragma once
#include <tee_internal_api.h>

#include "apps.h"
#include "landlord/secret.h"

static inline TEE_Result read_stored(struct labelled *stored)
{
    TEE_ObjectHandle object;
    size_t bytes;
    TEE_Result result =
        TEE_OpenPersistentObject(TEE_STORAGE_PRIVATE, SECRET_OBJECT, sizeof SECRET_OBJECT,
                                 TEE_DATA_FLAG_ACCESS_READ, &object);
    if (result)
        return result;
    result = TEE_ReadObjectData(object, stored, sizeof *stored, &bytes);
    TEE_CloseObject(object);
    return result;
}
