/* The TA that is only started and ended. The build gives it PADDING_BYTES, to make up a size. */
#include <tee_internal_api.h>

#include "ta.h"

#ifndef PADDING_BYTES
#define PADDING_BYTES 1
#endif

static const uint8_t padding[PADDING_BYTES] = {[PADDING_BYTES - 1] = 1};
static uint32_t sessions;

/* Adds one to its parameter only in a new instance whose image is there to the end. */
TEE_Result TA_OpenSessionEntryPoint(uint32_t types __unused, TEE_Param parameters[4],
                                    void **session __unused)
{
    parameters[0].value.a += ++sessions * *(const volatile uint8_t *)&padding[PADDING_BYTES - 1];
    return TEE_SUCCESS;
}

TEE_Result TA_InvokeCommandEntryPoint(void *session __unused, uint32_t command __unused,
                                      uint32_t types __unused, TEE_Param parameters[4] __unused)
{
    return TEE_ERROR_NOT_SUPPORTED;
}
