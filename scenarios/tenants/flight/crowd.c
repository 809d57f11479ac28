/* crowd work COUNT: leaves a client at work for each developer, and ends once all have begun.
 * crowd spin NUMBER PERIOD_US PERIODS: prints the least and the most that this one ran in a period.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tee_client_api.h>
#include <unistd.h>

#include "worker.h"

static TEEC_Context context;
static TEEC_Session session;
static unsigned developer;

static void check(const char *what, TEEC_Result result)
{
    if (result) {
        fprintf(stderr, "crowd: developer %u failed to %s: %#x\n", developer, what, result);
        exit(1);
    }
}

static void open_session(void)
{
    TEEC_UUID uuid = WORKER_UUID;
    uuid.timeLow += developer;
    check("begin", TEEC_InitializeContext(NULL, &context));
    check("open", TEEC_OpenSession(&context, &session, &uuid, TEEC_LOGIN_PUBLIC, NULL, NULL, NULL));
}

static uint8_t byte_at(unsigned round, unsigned at)
{
    return (uint8_t)(developer + 3 * round + at % 251);
}

static void do_round(unsigned round)
{
    static uint8_t block[WORKER_BLOCK_BYTES];
    for (unsigned at = 0; at < sizeof block; at++)
        block[at] = byte_at(round, at);
    TEEC_Operation operation = {.paramTypes = TEEC_MEMREF_TEMP_INOUT,
                                .params[0].tmpref = {block, sizeof block}};
    check("work", TEEC_InvokeCommand(&session, WORKER_ROUND, &operation, NULL));
    for (unsigned at = 0; at < sizeof block; at++)
        if (block[sizeof block - 1 - at] != byte_at(round, at))
            check("get its block back reversed", TEEC_ERROR_BAD_FORMAT);
}

static int work(unsigned count)
{
    int begun[2];
    if (pipe(begun))
        return 1;
    for (developer = 0; developer < count; developer++) {
        if (fork())
            continue;
        open_session();
        do_round(0);
        if (write(begun[1], "", 1) != 1 || close(begun[1]))
            exit(1);
        for (unsigned round = 1;; round++)
            do_round(round);
    }
    close(begun[1]);
    char mark;
    while (read(begun[0], &mark, 1) == 1)
        count--;
    return count != 0;
}

static unsigned number(const char *word)
{
    return (unsigned)strtoul(word, NULL, 10);
}

int main(int count, char **words)
{
    if (count == 3 && !strcmp(words[1], "work"))
        return work(number(words[2]));
    if (count != 5 || strcmp(words[1], "spin") != 0)
        return 2;
    developer = number(words[2]);
    open_session();
    TEEC_Operation operation = {.paramTypes = TEEC_VALUE_INOUT,
                                .params[0].value = {number(words[3]), number(words[4])}};
    check("spin", TEEC_InvokeCommand(&session, WORKER_SPIN, &operation, NULL));
    printf("%u %u\n", operation.params[0].value.a, operation.params[0].value.b);
    return 0;
}
