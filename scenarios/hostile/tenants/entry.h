/* The entry points of a TA whose commands take one number. */
#pragma once
#include <tee_internal_api.h>

#include "apps.h"

static TEE_Result create(void);
static TEE_Result obey(enum command command, uint32_t number);

TEE_Result TA_CreateEntryPoint(void)
{
    return create();
}

void TA_DestroyEntryPoint(void)
{
}

TEE_Result TA_OpenSessionEntryPoint(uint32_t types, TEE_Param parameters[4], void **session)
{
    (void)parameters;
    (void)session;
    return types ? TEE_ERROR_BAD_PARAMETERS : TEE_SUCCESS;
}

void TA_CloseSessionEntryPoint(void *session)
{
    (void)session;
}

TEE_Result TA_InvokeCommandEntryPoint(void *session, uint32_t command, uint32_t types,
                                      TEE_Param parameters[4])
{
    (void)session;
    if (types != TEE_PARAM_TYPES(TEE_PARAM_TYPE_VALUE_INPUT, 0, 0, 0))
        return TEE_ERROR_BAD_PARAMETERS;
    return obey((enum command)command, parameters[0].value.a);
}
