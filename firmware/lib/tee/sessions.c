/* A TA as the client of another. */
#include "runtime.h"

enum { IS_OUTPUT = 2, IS_MEMORY = 4 }; /* of a parameter's type */

static TEE_Result ask(enum bh_ta_call number, struct bh_ta_request *request, TEE_Param *parameters,
                      uint32_t *origin)
{
    if (request->types && !parameters)
        bh_ta_fail("it gave another TA the types of parameters, and no parameters");
    for (unsigned index = 0; parameters && index < TEE_NUM_PARAMS; index++) {
        const TEE_Param *from = &parameters[index];
        struct bh_ta_parameter *to = &request->parameters[index];
        uint32_t type = TEE_PARAM_TYPE_GET(request->types, index);
        if (type & IS_MEMORY)
            *to = (struct bh_ta_parameter){(uint64_t)from->memref.buffer, from->memref.size};
        else if (type)
            to->first = (uint64_t)from->value.b << 32 | from->value.a;
    }
    TEE_Result result = CALL(number, request);
    for (unsigned index = 0; parameters && index < TEE_NUM_PARAMS; index++) {
        const struct bh_ta_parameter *from = &request->parameters[index];
        uint32_t type = TEE_PARAM_TYPE_GET(request->types, index);
        if (type & IS_OUTPUT && type & IS_MEMORY) {
            parameters[index].memref.size = (bh_tee_size)from->second;
        } else if (type & IS_OUTPUT) {
            parameters[index].value.a = (uint32_t)from->first;
            parameters[index].value.b = (uint32_t)(from->first >> 32);
        }
    }
    if (origin)
        *origin = request->origin;
    return result;
}

TEE_Result TEE_OpenTASession(const TEE_UUID *uuid, uint32_t timeout_ms, uint32_t types,
                             TEE_Param *parameters, TEE_TASessionHandle *session, uint32_t *origin)
{
    struct bh_ta_request request = {.types = types, .timeout_ms = timeout_ms};
    uuid_turn(request.uuid, uuid);
    TEE_Result result = ask(BH_TA_OPEN_SESSION, &request, parameters, origin);
    *session = (TEE_TASessionHandle)(uintptr_t)(result ? 0 : request.session);
    return result;
}

TEE_Result TEE_InvokeTACommand(TEE_TASessionHandle session, uint32_t timeout_ms, uint32_t command,
                               uint32_t types, TEE_Param *parameters, uint32_t *origin)
{
    struct bh_ta_request request = {.session = (uint32_t)(uintptr_t)session,
                                    .command = command,
                                    .types = types,
                                    .timeout_ms = timeout_ms};
    return ask(BH_TA_INVOKE_SESSION, &request, parameters, origin);
}

void TEE_CloseTASession(TEE_TASessionHandle session)
{
    if (session && CALL(BH_TA_CLOSE_SESSION, session))
        bh_ta_fail("it closed a session that it does not have");
}
