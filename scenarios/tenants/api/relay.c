/* relay: a client that takes its orders on standard input, and answers on standard output. */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <tee_client_api.h>
#include <unistd.h>

enum { OPEN, INVOKE, CLOSE, SESSIONS = 64, MOST_BYTES = 1 << 18 };

/* Each is followed by the bytes of its one buffer. */
struct order {
    uint32_t kind, slot, login, cancel_ms, bytes;
    TEEC_UUID uuid;
};

struct answer {
    uint32_t result, origin, bytes;
};

static TEEC_Context context;
static TEEC_Session sessions[SESSIONS];
static TEEC_Operation operation;
static struct order order;
static uint8_t buffer[MOST_BYTES];

static void *cancel_later(void *unused)
{
    usleep(order.cancel_ms * 1000);
    TEEC_RequestCancellation(&operation);
    return unused;
}

static uint32_t invoke(uint32_t *origin)
{
    pthread_t thread = 0;
    operation = (TEEC_Operation){.paramTypes = TEEC_MEMREF_TEMP_INOUT};
    operation.params[0].tmpref = (TEEC_TempMemoryReference){buffer, order.bytes};
    if (order.cancel_ms && pthread_create(&thread, NULL, cancel_later, NULL))
        errx(1, "cannot start a thread");
    uint32_t result = TEEC_InvokeCommand(&sessions[order.slot], 0, &operation, origin);
    if (order.cancel_ms)
        pthread_join(thread, NULL);
    return result;
}

int main(void)
{
    if (TEEC_InitializeContext(NULL, &context))
        errx(1, "there is no TEE");
    while (fread(&order, sizeof order, 1, stdin)) {
        if (order.slot >= SESSIONS || order.bytes > MOST_BYTES ||
            fread(buffer, 1, order.bytes, stdin) != order.bytes)
            errx(1, "a bad order");
        struct answer answer = {.bytes = order.bytes};
        if (order.kind == OPEN)
            answer.result = TEEC_OpenSession(&context, &sessions[order.slot], &order.uuid,
                                             order.login, NULL, NULL, &answer.origin);
        else if (order.kind == INVOKE)
            answer.result = invoke(&answer.origin);
        else
            TEEC_CloseSession(&sessions[order.slot]);
        if (!fwrite(&answer, sizeof answer, 1, stdout) ||
            fwrite(buffer, 1, answer.bytes, stdout) != answer.bytes || fflush(stdout))
            err(1, "cannot answer");
    }
    return 0;
}
