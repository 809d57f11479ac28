/* The entry points of a TA that need do nothing here, and 64-bit values as results. */
#pragma once
#include <tee_internal_api.h>

#include "../payload.h"
#include "protocol.h"

TEE_Result TA_CreateEntryPoint(void)
{
    return TEE_SUCCESS;
}

void TA_DestroyEntryPoint(void)
{
}

void TA_CloseSessionEntryPoint(void *session __unused)
{
}

static inline void put_value(TEE_Param *parameter, uint64_t value)
{
    parameter->value.a = (uint32_t)value;
    parameter->value.b = (uint32_t)(value >> 32);
}
