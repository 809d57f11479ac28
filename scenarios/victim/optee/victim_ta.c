/* The victim on OP-TEE. It keeps one session with its peer and holds nothing else between jobs,
 * so it depends on finding room each time. */
#include <tee_internal_api.h>
#include <tee_internal_api_extensions.h>

#include "victim.h"

enum { PATIENCE_MS = 20, MESSAGE_BYTES = 64, WORK_BYTES = 128 * 1024 };

static TEE_TASessionHandle peer;

static TEE_Result ask(TEE_TASessionHandle session, uint32_t job)
{
    TEE_Param params[4] = {{.value.a = job}};
    uint32_t types = TEE_PARAM_TYPES(TEE_PARAM_TYPE_VALUE_INOUT, 0, 0, 0);
    TEE_Result result = TEE_InvokeTACommand(session, PATIENCE_MS, PEER_NEXT, types, params, NULL);
    return result == TEE_SUCCESS && params[0].value.a != job + 1 ? WRONG_ANSWER : result;
}

static TEE_Result send_message(uint32_t job)
{
    uint8_t message[MESSAGE_BYTES], byte = job % UINT8_MAX + 1;
    TEE_MemFill(message, byte, sizeof message);
    TEE_Param params[4] = {[1].memref = {message, sizeof message}};
    uint32_t types = TEE_PARAM_TYPES(TEE_PARAM_TYPE_VALUE_INOUT, TEE_PARAM_TYPE_MEMREF_INPUT, 0, 0);
    TEE_Result result = TEE_InvokeTACommand(peer, PATIENCE_MS, PEER_SUM, types, params, NULL);
    bool is_right = params[0].value.a == byte * sizeof message;
    return result == TEE_SUCCESS && !is_right ? WRONG_ANSWER : result;
}

static TEE_Result visit(const TEE_UUID *ta, uint32_t job)
{
    TEE_TASessionHandle session;
    TEE_Result result = TEE_OpenTASession(ta, TEE_TIMEOUT_INFINITE, 0, NULL, &session, NULL);
    if (result == TEE_SUCCESS) {
        result = ask(session, job);
        TEE_CloseTASession(session);
    }
    return result;
}

static TEE_Result use_memory(void)
{
    void *work = tee_map_zi(WORK_BYTES, 0);
    if (!work)
        return TEE_ERROR_OUT_OF_MEMORY; /* It gives no cause, and these arguments are sound. */
    TEE_MemFill(work, 1, WORK_BYTES);
    return tee_unmap(work, WORK_BYTES);
}

static TEE_Result take(enum step step, uint32_t job)
{
    switch (step) {
    case STEP_CALL:
        return ask(peer, job);
    case STEP_MESSAGE:
        return send_message(job);
    case STEP_SESSION:
        return visit(&(TEE_UUID)PEER_UUID, job);
    case STEP_MAP:
        return use_memory();
    default:
        return visit(&(TEE_UUID)ERRAND_UUID, job);
    }
}

TEE_Result TA_InvokeCommandEntryPoint(void *session __unused, uint32_t steps, uint32_t types,
                                      TEE_Param params[4])
{
    if (types != TEE_PARAM_TYPES(TEE_PARAM_TYPE_VALUE_INPUT, TEE_PARAM_TYPE_VALUE_OUTPUT,
                                 TEE_PARAM_TYPE_VALUE_OUTPUT, TEE_PARAM_TYPE_VALUE_OUTPUT))
        return TEE_ERROR_BAD_PARAMETERS;
    for (enum step step = 0; step < STEPS; step++) {
        TEE_Param *pair = &params[1 + step / 2];
        if (steps & 1U << step)
            *(step % 2 ? &pair->value.b : &pair->value.a) = take(step, params[0].value.a);
    }
    return TEE_SUCCESS;
}

TEE_Result TA_CreateEntryPoint(void)
{
    return TEE_OpenTASession(&(TEE_UUID)PEER_UUID, TEE_TIMEOUT_INFINITE, 0, NULL, &peer, NULL);
}

void TA_DestroyEntryPoint(void)
{
    TEE_CloseTASession(peer);
}

TEE_Result TA_OpenSessionEntryPoint(uint32_t types __unused, TEE_Param params[4] __unused,
                                    void **session __unused)
{
    return TEE_SUCCESS;
}

void TA_CloseSessionEntryPoint(void *session __unused)
{
}
