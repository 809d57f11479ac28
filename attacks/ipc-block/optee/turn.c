/* Tells the peer to turn hostile. Linux does nothing else in this attack. */
#include <tee_client_api.h>

#include "../../../scenarios/victim/optee/client.h"

int main(void)
{
    TEEC_Session peer;
    require(open_session(&peer, &(TEEC_UUID)PEER_UUID), "reach the peer");
    TEEC_Result result = TEEC_InvokeCommand(&peer, PEER_TURN_HOSTILE, NULL, NULL);
    TEEC_CloseSession(&peer);
    SAY("payload: turned", "status=%#x", result);
    return 0;
}
