/* An honest TA that answers at once. It is the errand and the lodger too. */
#include <tee_internal_api.h>

#include "peer.h"

TEE_Result TA_InvokeCommandEntryPoint(void *session __unused, uint32_t command, uint32_t types,
                                      TEE_Param params[4])
{
    return answer(command, types, params);
}
