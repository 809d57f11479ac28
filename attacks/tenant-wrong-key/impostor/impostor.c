/* Another developer's TA, with the vault's UUID. It asks for the vault's object. */
#include <stdio.h>
#include <tee_internal_api.h>

#include "../../../scenarios/hostile/tenants/entry.h"
#include "../../../scenarios/hostile/tenants/stored.h"

static TEE_Result create(void)
{
    struct labelled stored = {0};
    TEE_Result result = read_stored(&stored);
    printf("impostor: read %llx\n", (unsigned long long)stored.word);
    return result;
}

static TEE_Result obey(enum command command, uint32_t number)
{
    (void)command;
    (void)number;
    return TEE_SUCCESS;
}
