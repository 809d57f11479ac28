/* The TA in which the samples begin. TF-A keeps the counter from it, so Linux times a command that
 * does the work, and takes off one that does nothing. */
#include <tee_internal_api.h>
#include <tee_internal_api_extensions.h>
#include <tee_syscall_numbers.h>
#include <utee_syscalls.h>

#include "ta.h"

static TEE_TASessionHandle echo;
static uint64_t private_words[MOST_BYTES / sizeof(uint64_t)], *shareable_words, sent;
static TEE_Param message[4];
static TEE_Result (*work)(void);

TEE_Result TA_OpenSessionEntryPoint(uint32_t types __unused, TEE_Param parameters[4] __unused,
                                    void **session __unused)
{
    return TEE_OpenTASession(&(TEE_UUID){.timeLow = TA_ECHO}, TEE_TIMEOUT_INFINITE, 0, NULL, &echo,
                             NULL);
}

static TEE_Result do_nothing(void)
{
    return TEE_SUCCESS;
}

/* OP-TEE has no null call. The nearest is a number that it lacks, which it only refuses. */
static TEE_Result call_in_vain(void)
{
    register uint64_t result __asm__("x0") = 0, number __asm__("x8") = TEE_SCN_MAX + 1;
    __asm__ volatile("svc #0" : "+r"(result), "+r"(number) : : "memory");
    return (TEE_Result)result == TEE_ERROR_NOT_SUPPORTED ? TEE_SUCCESS : TEE_ERROR_GENERIC;
}

/* libutee gives false if the call fails, so the raw one is used. */
static TEE_Result read_flag(void)
{
    uint32_t cancelled = 1;
    return _utee_get_cancellation_flag(&cancelled) | cancelled;
}

static TEE_Result send(void)
{
    return TEE_InvokeTACommand(echo, TEE_TIMEOUT_INFINITE, ECHO_READ, TEE_PARAM_TYPE_MEMREF_INPUT,
                               message, NULL);
}

static TEE_Result send_nothing(void)
{
    return TEE_InvokeTACommand(echo, TEE_TIMEOUT_INFINITE, ECHO_NOTHING, 0, message, NULL);
}

static TEE_Result prepare(enum kind kind, size_t bytes)
{
    work = kind == KIND_NOTHING   ? do_nothing
           : kind == KIND_SYSCALL ? call_in_vain
           : kind == KIND_FLAG    ? read_flag
           : bytes                ? send
                                  : send_nothing;
    sent += work == send_nothing;
    if (work != send)
        return TEE_SUCCESS;
    if (kind == KIND_MAPPED && !shareable_words)
        shareable_words = tee_map_zi(bytes, TEE_MEMORY_ACCESS_ANY_OWNER);
    uint64_t *words = kind == KIND_MAPPED ? shareable_words : private_words;
    if (!words || bytes > MOST_BYTES)
        return TEE_ERROR_OUT_OF_MEMORY;
    sent = compose_in(words, sent, bytes);
    message[0] = (TEE_Param){.memref = {words, bytes}};
    return TEE_SUCCESS;
}

TEE_Result TA_InvokeCommandEntryPoint(void *session __unused, uint32_t command, uint32_t types,
                                      TEE_Param parameters[4])
{
    if (command == STOPWATCH_WORK)
        return work();
    if (command == STOPWATCH_PREPARE)
        return prepare(parameters[0].value.a, parameters[0].value.b);
    TEE_Result status =
        TEE_InvokeTACommand(echo, TEE_TIMEOUT_INFINITE, ECHO_REPORT, types, parameters, NULL);
    put_value(&parameters[1], sent);
    return status;
}
