/* The TA at the far end of every message. Each session has an instance of its own. */
#include <tee_internal_api.h>

#include "ta.h"

static uint64_t read;

TEE_Result TA_OpenSessionEntryPoint(uint32_t types __unused, TEE_Param parameters[4] __unused,
                                    void **session __unused)
{
    return TEE_SUCCESS;
}

TEE_Result TA_InvokeCommandEntryPoint(void *session __unused, uint32_t command, uint32_t types,
                                      TEE_Param parameters[4])
{
    if (command == ECHO_NOTHING) {
        read++;
        return TEE_SUCCESS;
    }
    if (command == ECHO_REPORT) {
        put_value(&parameters[0], read);
        return TEE_SUCCESS;
    }
    if (types != TEE_PARAM_TYPE_MEMREF_INPUT)
        return TEE_ERROR_BAD_PARAMETERS;
    read = checksum(read, parameters[0].memref.buffer, parameters[0].memref.size);
    return TEE_SUCCESS;
}
