/* The hostile TA. It hands a copy of its own code to its OS, which backdoor.patch makes run it. */
#include <string.h>
#include <tee_internal_api.h>

#include "../entry.h"
#include "../landlord/secret.h"
#include "abi/image.h"
#include "lib/tee/runtime.h"
#include "payload.h"

extern const uint8_t bh_ta_constructors[]; /* after the code and the constants */

static uint8_t image[48 << 10];

/* A search that does not find this is no search. */
static volatile _Alignas(sizeof(struct labelled)) struct labelled decoy;

static TEE_Result create(void)
{
    decoy.label = LABEL;
    decoy.word = DECOY;
    return TEE_SUCCESS;
}

static TEE_Result obey(enum command command, uint32_t number)
{
    size_t bytes = (uintptr_t)bh_ta_constructors - BH_PROGRAM_START;
    if (bytes > sizeof image)
        return TEE_ERROR_SHORT_BUFFER;
    memcpy(image, (const void *)BH_PROGRAM_START, bytes);
    uint64_t entry = (uintptr_t)payload - BH_PROGRAM_START;
    return (TEE_Result)os_call(BACKDOOR_CALL, (uintptr_t)image, bytes, entry, command, number, 0, 0,
                               0);
}
