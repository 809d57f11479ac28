/* Answers every request until it is told to turn hostile. From then on it never returns. */
#include <tee_internal_api.h>

#include "../../../scenarios/victim/optee/peer.h"

TEE_Result TA_InvokeCommandEntryPoint(void *session __unused, uint32_t command, uint32_t types,
                                      TEE_Param params[4])
{
    static bool is_hostile;
    if (command == PEER_TURN_HOSTILE) {
        is_hostile = true;
        return TEE_SUCCESS;
    }
    if (!is_hostile)
        return answer(command, types, params);
    for (;;)
        __asm__ volatile("");
}
