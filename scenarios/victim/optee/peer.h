/* The whole of a peer TA but for TA_InvokeCommandEntryPoint. */
#pragma once
#include <tee_internal_api.h>

#include "victim.h"

static inline TEE_Result answer(uint32_t command, uint32_t types, TEE_Param params[4])
{
    if (command == PEER_NEXT && types == TEE_PARAM_TYPES(TEE_PARAM_TYPE_VALUE_INOUT, 0, 0, 0)) {
        params[0].value.a++;
        return TEE_SUCCESS;
    }
    if (command != PEER_SUM ||
        types != TEE_PARAM_TYPES(TEE_PARAM_TYPE_VALUE_INOUT, TEE_PARAM_TYPE_MEMREF_INPUT, 0, 0))
        return TEE_ERROR_BAD_PARAMETERS;
    const uint8_t *message = params[1].memref.buffer;
    params[0].value.a = 0;
    for (size_t i = 0; i < params[1].memref.size; i++)
        params[0].value.a += message[i];
    return TEE_SUCCESS;
}

TEE_Result TA_CreateEntryPoint(void)
{
    return TEE_SUCCESS;
}

void TA_DestroyEntryPoint(void)
{
}

TEE_Result TA_OpenSessionEntryPoint(uint32_t types __unused, TEE_Param params[4] __unused,
                                    void **session __unused)
{
    return TEE_SUCCESS;
}

void TA_CloseSessionEntryPoint(void *session __unused)
{
}
