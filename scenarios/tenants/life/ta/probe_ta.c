#include <tee_internal_api.h>

#include "probe.h"

static uint32_t sum;
static TEE_Param at_close;

static TEE_Result mirror(TEE_Param parameters[4])
{
    const uint8_t *from = parameters[1].memref.buffer;
    uint8_t *to = parameters[2].memref.buffer;
    size_t bytes = parameters[1].memref.size, room = parameters[2].memref.size;
    parameters[0].value.a = !from + 2 * !to;
    parameters[2].memref.size = bytes;
    if (room < bytes)
        return TEE_ERROR_SHORT_BUFFER;
    for (size_t at = 0; from && to && at < bytes; at++)
        to[at] = from[bytes - 1 - at];
    return TEE_SUCCESS;
}

static TEE_Result put(const uint32_t *name, const uint32_t *value)
{
    TEE_ObjectHandle object;
    TEE_Result result =
        TEE_CreatePersistentObject(TEE_STORAGE_PRIVATE, name, sizeof *name,
                                   TEE_DATA_FLAG_ACCESS_WRITE | TEE_DATA_FLAG_OVERWRITE,
                                   TEE_HANDLE_NULL, value, sizeof *value, &object);
    if (!result)
        TEE_CloseObject(object);
    return result;
}

static TEE_Result get(const uint32_t *name, uint32_t *value)
{
    TEE_ObjectHandle object;
    size_t bytes;
    TEE_Result result = TEE_OpenPersistentObject(TEE_STORAGE_PRIVATE, name, sizeof *name,
                                                 TEE_DATA_FLAG_ACCESS_READ, &object);
    if (result)
        return result;
    result = TEE_ReadObjectData(object, value, sizeof *value, &bytes);
    TEE_CloseObject(object);
    return result;
}

static TEE_Result visit(uint32_t number)
{
    TEE_TASessionHandle session;
    TEE_Result result = TEE_OpenTASession(&(TEE_UUID)PROBE_UUID(number), TEE_TIMEOUT_INFINITE, 0,
                                          NULL, &session, NULL);
    if (!result)
        TEE_CloseTASession(session);
    return result;
}

static TEE_Identity client(void)
{
    TEE_Identity identity = {0};
    TEE_GetPropertyAsIdentity(TEE_PROPSET_CURRENT_CLIENT, "gpd.client.identity", &identity);
    return identity;
}

static TEE_Result run(uint32_t command, TEE_Param parameters[4])
{
    uint32_t *a = &parameters[0].value.a, *b = &parameters[0].value.b;
    switch (command) {
    case PROBE_ADD:
        *a = sum += *a;
        *b = client().login;
        return TEE_SUCCESS;
    case PROBE_MIRROR:
        return mirror(parameters);
    case PROBE_RANDOM:
        TEE_GenerateRandom(&parameters[0].value, sizeof parameters[0].value);
        return TEE_SUCCESS;
    case PROBE_IDENTITY:
        *a = client().uuid.timeLow;
        *b = (uint32_t)client().uuid.timeMid << 16 | client().uuid.timeHiAndVersion;
        return TEE_SUCCESS;
    case PROBE_SPIN:
        for (;;)
            ;
    case PROBE_POLL:
        TEE_UnmaskCancellation();
        while (!TEE_GetCancellationFlag())
            ;
        return TEE_ERROR_CANCEL;
    case PROBE_WAIT:
        if (*b)
            TEE_UnmaskCancellation();
        return TEE_Wait(*a);
    case PROBE_FAULT:
        return *(volatile uint32_t *)(uintptr_t)*a;
    case PROBE_PUT:
        return put(a, b);
    case PROBE_GET:
        return get(a, b);
    case PROBE_VISIT:
        return visit(*a);
    case PROBE_AT_CLOSE:
        at_close = parameters[0];
        return TEE_SUCCESS;
    default:
        return TEE_ERROR_NOT_SUPPORTED;
    }
}

TEE_Result TA_CreateEntryPoint(void)
{
    return TEE_SUCCESS;
}

void TA_DestroyEntryPoint(void)
{
}

/* It runs command `a` first. */
TEE_Result TA_OpenSessionEntryPoint(uint32_t types, TEE_Param parameters[4], void **context)
{
    return parameters[0].value.a ? run(parameters[0].value.a, parameters) : TEE_SUCCESS;
}

void TA_CloseSessionEntryPoint(void *context)
{
    TEE_Param parameters[4] = {{.value = {at_close.value.b, at_close.value.b}}};
    if (at_close.value.a)
        run(at_close.value.a, parameters);
}

TEE_Result TA_InvokeCommandEntryPoint(void *context, uint32_t command, uint32_t types,
                                      TEE_Param parameters[4])
{
    return run(command, parameters);
}
