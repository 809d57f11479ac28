/* The TA at the far end of every sample. Each session has an instance of its own. */
#include <tee_internal_api.h>

#include "../../payload.h"
#include "protocol.h"

/* Most of the 84 KiB at which OP-TEE's start is measured. */
static const uint8_t padding[72 << 10] = {[(72 << 10) - 1] = 1};
static uint64_t words[MOST_BYTES / sizeof(uint64_t)], read, sent;
static TEE_TASessionHandle echo;
static uint32_t sessions;

static uint64_t now_ticks(void)
{
    uint64_t ticks;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

static void put_value(TEE_Param *parameter, uint64_t value)
{
    parameter->value.a = (uint32_t)value;
    parameter->value.b = (uint32_t)(value >> 32);
}

static TEE_Result relay(TEE_Param *order)
{
    size_t bytes = order->value.a;
    if (bytes > MOST_BYTES ||
        (!echo && TEE_OpenTASession(&(TEE_UUID){.timeLow = FIRST_TA}, TEE_TIMEOUT_INFINITE, 0, NULL,
                                    &echo, NULL)))
        return TEE_ERROR_GENERIC;
    sent = bytes ? compose_in(words, sent, bytes) : sent + 1;
    TEE_Param message[4] = {{.memref = {words, bytes}}};
    uint64_t began = now_ticks();
    TEE_Result result =
        TEE_InvokeTACommand(echo, TEE_TIMEOUT_INFINITE, bytes ? COMMAND_READ : COMMAND_NOTHING,
                            bytes ? TEE_PARAM_TYPE_MEMREF_INPUT : 0, message, NULL);
    put_value(order, now_ticks() - began);
    return result;
}

static TEE_Result report(uint32_t types, TEE_Param parameters[4])
{
    put_value(&parameters[0], read);
    TEE_Result result = echo ? TEE_InvokeTACommand(echo, TEE_TIMEOUT_INFINITE, COMMAND_REPORT,
                                                   types, parameters, NULL)
                             : TEE_SUCCESS;
    put_value(&parameters[1], sent);
    return result;
}

TEE_Result TA_CreateEntryPoint(void)
{
    return TEE_SUCCESS;
}

void TA_DestroyEntryPoint(void)
{
}

/* Gives 1 only in a new instance whose image is there to the end. */
TEE_Result TA_OpenSessionEntryPoint(uint32_t types, TEE_Param parameters[4], void **session)
{
    parameters[0].value.a = ++sessions * *(const volatile uint8_t *)&padding[sizeof padding - 1];
    return TEE_SUCCESS;
}

void TA_CloseSessionEntryPoint(void *session)
{
}

TEE_Result TA_InvokeCommandEntryPoint(void *session, uint32_t command, uint32_t types,
                                      TEE_Param parameters[4])
{
    if (command == COMMAND_NOTHING)
        read++;
    else if (command == COMMAND_READ && types == TEE_PARAM_TYPE_MEMREF_INPUT)
        read = checksum(read, parameters[0].memref.buffer, parameters[0].memref.size);
    else
        return command == COMMAND_RELAY ? relay(&parameters[0]) : report(types, parameters);
    return TEE_SUCCESS;
}
