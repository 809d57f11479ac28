/* Linux's command `benchmark NAME KIND BYTES SAMPLES` under OP-TEE. It prints only when it has
 * finished, so that the console disturbs no sample. */
#include <inttypes.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <tee_client_api.h>

#include "../benchmarks.h"
#include "../linux_pace.h"
#include "../monitor-calls/stamp.h"
#include "../payload.h"
#include "protocol.h"

enum { EMPTY_SAMPLES = 15 };

static TEEC_Context context;
static uint64_t ticks[SAMPLES], sent, received;
static unsigned taken, wrong;

static bool succeeded(TEEC_Result status)
{
    if (status != TEEC_SUCCESS) {
        fprintf(stderr, "OP-TEE answered %#x\n", status);
        wrong++;
    }
    return status == TEEC_SUCCESS;
}

static TEEC_Result open_session(TEEC_Session *session, uint32_t ta, TEEC_Operation *operation)
{
    return TEEC_OpenSession(&context, session, &(TEEC_UUID){.timeLow = ta}, TEEC_LOGIN_PUBLIC, NULL,
                            operation, NULL);
}

static uint64_t value_of(const TEEC_Parameter *parameter)
{
    return (uint64_t)parameter->value.b << 32 | parameter->value.a;
}

static TEEC_Operation report_and_close(TEEC_Session *session, uint32_t command)
{
    TEEC_Operation report = {.paramTypes =
                                 TEEC_PARAM_TYPES(TEEC_VALUE_OUTPUT, TEEC_VALUE_OUTPUT, 0, 0)};
    succeeded(TEEC_InvokeCommand(session, command, &report, NULL));
    TEEC_CloseSession(session);
    received = value_of(&report.params[0]);
    return report;
}

static uint64_t time_work(TEEC_Session *stopwatch, enum kind kind, uint32_t bytes)
{
    TEEC_Operation order = {.paramTypes = TEEC_VALUE_INPUT, .params[0].value = {kind, bytes}};
    succeeded(TEEC_InvokeCommand(stopwatch, STOPWATCH_PREPARE, &order, NULL));
    pace();
    uint64_t began = stamp();
    TEEC_Result status = TEEC_InvokeCommand(stopwatch, STOPWATCH_WORK, NULL, NULL);
    uint64_t cost = stamp() - began;
    succeeded(status);
    return cost;
}

/* The median cost of a command that does nothing, which is no part of a sample. */
static uint64_t time_nothing(TEEC_Session *stopwatch)
{
    uint64_t costs[EMPTY_SAMPLES];
    for (unsigned count = 0; count < EMPTY_SAMPLES; count++) {
        uint64_t cost = time_work(stopwatch, KIND_NOTHING, 0);
        unsigned place = count;
        for (; place && costs[place - 1] > cost; place--)
            costs[place] = costs[place - 1];
        costs[place] = cost;
    }
    return costs[EMPTY_SAMPLES / 2];
}

static void time_in_stopwatch(enum kind kind, uint32_t bytes, unsigned samples)
{
    TEEC_Session stopwatch;
    if (!succeeded(open_session(&stopwatch, TA_STOPWATCH, NULL)))
        return;
    uint64_t empty = time_nothing(&stopwatch);
    while (taken < samples && !wrong)
        ticks[taken++] = time_work(&stopwatch, kind, bytes) - empty;
    TEEC_Operation report = report_and_close(&stopwatch, STOPWATCH_REPORT);
    sent = value_of(&report.params[1]);
}

/* The memory is shared beforehand, which is OP-TEE's fastest way. */
static void time_own_messages(uint32_t bytes, unsigned samples)
{
    TEEC_Session echo;
    TEEC_SharedMemory shared = {.size = bytes, .flags = TEEC_MEM_INPUT};
    if (!succeeded(TEEC_AllocateSharedMemory(&context, &shared)) ||
        !succeeded(open_session(&echo, TA_ECHO, NULL)))
        return;
    while (taken < samples && !wrong) {
        TEEC_Operation message = {.paramTypes = TEEC_MEMREF_WHOLE,
                                  .params[0].memref.parent = &shared};
        sent = bytes ? compose_in(shared.buffer, sent, bytes) : sent + 1;
        pace();
        uint64_t began = stamp();
        TEEC_Result status = bytes ? TEEC_InvokeCommand(&echo, ECHO_READ, &message, NULL)
                                   : TEEC_InvokeCommand(&echo, ECHO_NOTHING, NULL, NULL);
        ticks[taken++] = stamp() - began;
        succeeded(status);
    }
    report_and_close(&echo, ECHO_REPORT);
    TEEC_ReleaseSharedMemory(&shared);
}

static void time_starts(uint32_t bytes, unsigned samples)
{
    while (taken < samples && !wrong) {
        TEEC_Session session;
        TEEC_Operation greeting = {.paramTypes = TEEC_VALUE_INOUT, .params[0].value.a = taken};
        pace();
        uint64_t began = stamp();
        if (!succeeded(open_session(&session, TA_STARTED + bytes, &greeting)))
            return;
        TEEC_CloseSession(&session);
        ticks[taken++] = stamp() - began;
        wrong += greeting.params[0].value.a != taken;
    }
}

int main(int count, char *words[])
{
    if (count != 5)
        return EXIT_FAILURE;
    enum kind kind = (enum kind)strtoul(words[2], NULL, 10);
    uint32_t bytes = (uint32_t)strtoul(words[3], NULL, 10);
    unsigned samples = (unsigned)strtoul(words[4], NULL, 10);
    if (samples > SAMPLES ||
        sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}) ||
        mlockall(MCL_CURRENT | MCL_FUTURE) || !succeeded(TEEC_InitializeContext(NULL, &context)))
        return EXIT_FAILURE;
    if (kind == KIND_START)
        time_starts(bytes, samples);
    else if (kind == KIND_FROM_LINUX)
        time_own_messages(bytes, samples);
    else
        time_in_stopwatch(kind, bytes, samples);
    printf("samples %s:", words[1]);
    for (unsigned sample = 0; sample < taken; sample++)
        printf(" %" PRIu64, ticks[sample]);
    printf("\nend %s: wrong %u sent %" PRIu64 " read %" PRIu64 "\n", words[1], wrong, sent,
           received);
    return EXIT_SUCCESS;
}
