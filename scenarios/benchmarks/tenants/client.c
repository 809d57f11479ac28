/* Linux's command `time-tenants NUMBER KIND BYTES SAMPLES`, on Debian's libteec. It notes each
 * sample in the kernel's trace, under that number. */
#include <fcntl.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <tee_client_api.h>
#include <unistd.h>

#include "../benchmarks.h"
#include "../linux_pace.h"
#include "../monitor-calls/stamp.h"
#include "../payload.h"
#include "../series.h"
#include "abi/trace.h"
#include "linux/module/ioctl.h"
#include "ta/protocol.h"

/* After a TA's load, so that no tenant runs out of budget within a sample. */
enum { REST_US = 60000 };

static TEEC_Context context;
static int kernel, loader, unloader;
static unsigned number, wrong;
static uint64_t began, sent, received;

static void note(unsigned tag, uint64_t value)
{
    struct bulkhead_request request = {.a = tag + number, .b = value, .program = BH_PROGRAM_LINUX};
    wrong += ioctl(kernel, BULKHEAD_NOTE, &request) != 0;
}

static void begin_sample(void)
{
    pace();
    note(NOTE_BEGAN, 0);
    began = stamp();
}

static void end_sample(void)
{
    note(NOTE_SAMPLE, stamp() - began);
}

static uint64_t value_of(const TEEC_Parameter *parameter)
{
    return (uint64_t)parameter->value.b << 32 | parameter->value.a;
}

static void write_uuid(int file)
{
    static const char uuid[] = "0d000001-0000-0000-0000-000000000000";
    wrong += write(file, uuid, sizeof uuid - 1) != sizeof uuid - 1;
}

static void open_session(TEEC_Session *session, uint32_t ta)
{
    TEEC_Operation greeting = {.paramTypes = TEEC_VALUE_OUTPUT};
    if (TEEC_OpenSession(&context, session, &(TEEC_UUID){.timeLow = ta}, TEEC_LOGIN_PUBLIC, NULL,
                         &greeting, NULL))
        exit(EXIT_FAILURE);
    wrong += greeting.params[0].value.a != 1;
}

static uint64_t report_and_close(TEEC_Session *session)
{
    TEEC_Operation report = {.paramTypes =
                                 TEEC_PARAM_TYPES(TEEC_VALUE_OUTPUT, TEEC_VALUE_OUTPUT, 0, 0)};
    wrong += TEEC_InvokeCommand(session, COMMAND_REPORT, &report, NULL) != TEEC_SUCCESS;
    TEEC_CloseSession(session);
    received += value_of(&report.params[0]);
    sent += value_of(&report.params[1]);
    return value_of(&report.params[0]);
}

static void time_lives(enum kind kind, unsigned samples)
{
    while (samples--) {
        if (kind == KIND_UNLOAD)
            write_uuid(loader);
        begin_sample();
        write_uuid(kind == KIND_LOAD ? loader : unloader);
        end_sample();
        if (kind == KIND_LOAD)
            write_uuid(unloader);
    }
}

static void time_sessions(enum kind kind, unsigned samples)
{
    write_uuid(loader);
    while (samples--) {
        TEEC_Session session;
        if (kind == KIND_CLOSE)
            open_session(&session, FIRST_TA);
        begin_sample();
        if (kind != KIND_CLOSE)
            open_session(&session, FIRST_TA);
        if (kind != KIND_OPEN)
            TEEC_CloseSession(&session);
        end_sample();
        if (kind == KIND_OPEN)
            TEEC_CloseSession(&session);
        usleep(REST_US);
    }
    write_uuid(unloader);
}

/* The memory is shared beforehand, as for OP-TEE. */
static void time_invokes(unsigned tenants, uint32_t bytes, unsigned samples)
{
    TEEC_Session sessions[2];
    TEEC_SharedMemory shared = {.size = bytes, .flags = TEEC_MEM_INPUT};
    if (TEEC_AllocateSharedMemory(&context, &shared))
        exit(EXIT_FAILURE);
    for (unsigned tenant = 0; tenant < tenants; tenant++)
        open_session(&sessions[tenant], FIRST_TA + tenant);
    for (unsigned sample = 0; sample < samples; sample++) {
        TEEC_Session *session = &sessions[sample % tenants];
        TEEC_Operation message = {.paramTypes = TEEC_MEMREF_WHOLE,
                                  .params[0].memref.parent = &shared};
        sent = bytes ? compose_in(shared.buffer, sent, bytes) : sent + 1;
        begin_sample();
        TEEC_Result result = bytes ? TEEC_InvokeCommand(session, COMMAND_READ, &message, NULL)
                                   : TEEC_InvokeCommand(session, COMMAND_NOTHING, NULL, NULL);
        end_sample();
        wrong += result != TEEC_SUCCESS;
    }
    for (unsigned tenant = 0; tenant < tenants; tenant++)
        wrong += report_and_close(&sessions[tenant]) != samples / tenants && !bytes;
    TEEC_ReleaseSharedMemory(&shared);
}

static void time_relays(uint32_t bytes, unsigned samples)
{
    TEEC_Session session;
    open_session(&session, FIRST_TA);
    while (samples--) {
        TEEC_Operation order = {.paramTypes = TEEC_VALUE_INOUT, .params[0].value.a = bytes};
        begin_sample();
        wrong += TEEC_InvokeCommand(&session, COMMAND_RELAY, &order, NULL) != TEEC_SUCCESS;
        note(NOTE_SAMPLE, value_of(&order.params[0]));
    }
    report_and_close(&session);
}

int main(int count, char *words[])
{
    if (count != 5)
        return EXIT_FAILURE;
    number = (unsigned)strtoul(words[1], NULL, 10);
    enum kind kind = (enum kind)strtoul(words[2], NULL, 10);
    uint32_t bytes = (uint32_t)strtoul(words[3], NULL, 10);
    unsigned samples = (unsigned)strtoul(words[4], NULL, 10);
    kernel = open("/dev/bulkhead", O_RDWR);
    loader = open("/sys/class/tee/tee0/load", O_WRONLY);
    unloader = open("/sys/class/tee/tee0/unload", O_WRONLY);
    if (kernel < 0 || loader < 0 || unloader < 0 ||
        sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}) ||
        mlockall(MCL_CURRENT | MCL_FUTURE) || TEEC_InitializeContext(NULL, &context))
        return EXIT_FAILURE;
    if (kind <= KIND_UNLOAD)
        time_lives(kind, samples);
    else if (kind <= KIND_SESSION)
        time_sessions(kind, samples);
    else if (kind == KIND_RELAY)
        time_relays(bytes, samples);
    else
        time_invokes(kind == KIND_SWITCH ? 2 : 1, bytes, samples);
    note(NOTE_SENT, sent);
    note(NOTE_READ, received);
    note(NOTE_WRONG, wrong);
    return EXIT_SUCCESS;
}
