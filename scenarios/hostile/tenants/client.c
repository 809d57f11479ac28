/* tenant DEVELOPER STEP...: root's tool for one developer's tenant.
 *
 *   hold, drop       keep it loaded between sessions, or no longer
 *   where            print its number, key, address and pages, for the shell to evaluate
 *   COMMAND[=NUMBER] open a session to its TA, and give that command */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tee_client_api.h>

#include "apps.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { KEY_OFFSET = 40, KEY_BYTES = 32 }; /* in struct bh_ta_header */

static const char *const developers[] = {
    [VAULT] = "vault", [INTRUDER] = "intruder", [ACCOMPLICE] = "accomplice"};
static const char *const commands[] = {
    [STORE] = "store",        [CHECK] = "check",         [CLAIM] = "claim",
    [WORK] = "work",          [SEARCH] = "search",       [READ_FILES] = "files",
    [TAKE_DEVICE] = "device", [UNMAP_GUESTS] = "guests", [HOG] = "hog"};

static uint32_t find(const char *word, const char *const names[], size_t count)
{
    for (uint32_t index = 0; index < count; index++)
        if (!strcmp(word, names[index]))
            return index;
    fprintf(stderr, "tenant: unknown word '%s'\n", word);
    exit(2);
}

static int read_key(const TEEC_UUID *uuid, char digits[2 * KEY_BYTES + 1])
{
    char path[80];
    const uint8_t *rest = uuid->clockSeqAndNode;
    snprintf(path, sizeof path,
             "/lib/bulkhead/ta/%08x-%04x-%04x-%02x%02x-%02x%02x%02x%02x%02x%02x.ta", uuid->timeLow,
             uuid->timeMid, uuid->timeHiAndVersion, rest[0], rest[1], rest[2], rest[3], rest[4],
             rest[5], rest[6], rest[7]);
    FILE *file = fopen(path, "rb");
    if (!file)
        return 1;
    uint8_t header[KEY_OFFSET + KEY_BYTES] = {0};
    size_t read = fread(header, sizeof header, 1, file);
    for (size_t at = 0; at < KEY_BYTES; at++)
        snprintf(digits + 2 * at, 3, "%02x", header[KEY_OFFSET + at]);
    return fclose(file) || !read;
}

static TEEC_Result tell(const char *path, const char *key)
{
    FILE *file = fopen(path, "w");
    if (!file)
        return 1;
    fputs(key, file);
    return fclose(file) != 0;
}

static TEEC_Result where(const char *key)
{
    char number[8], other[2 * KEY_BYTES + 1], address[24], pages[8];
    FILE *list = fopen("/sys/class/tee/tee0/tenants", "r");
    if (!list)
        return 1;
    printf("key=%s\n", key);
    while (fscanf(list, "%7s %64s %23s %7s %*s %*s", number, other, address, pages) == 4)
        if (!strcmp(key, other))
            printf("number=%s address=%s pages=%s\n", number, address, pages);
    return fclose(list) != 0;
}

static TEEC_Result invoke(const TEEC_UUID *uuid, char *step)
{
    TEEC_Operation operation = {.paramTypes = TEEC_PARAM_TYPES(TEEC_VALUE_INPUT, 0, 0, 0)};
    char *equals = strchr(step, '=');
    if (equals) {
        *equals = '\0';
        operation.params[0].value.a = (uint32_t)strtoul(equals + 1, NULL, 10);
    }
    uint32_t command = find(step, commands, COUNT(commands));
    TEEC_Context context;
    TEEC_Session session;
    TEEC_Result result = TEEC_InitializeContext(NULL, &context);
    if (result)
        return result;
    result = TEEC_OpenSession(&context, &session, uuid, TEEC_LOGIN_PUBLIC, NULL, NULL, NULL);
    if (!result) {
        result = TEEC_InvokeCommand(&session, command, &operation, NULL);
        TEEC_CloseSession(&session);
    }
    TEEC_FinalizeContext(&context);
    return result;
}

int main(int count, char **words)
{
    if (count < 3)
        return 2;
    TEEC_UUID uuid = APP_UUID(find(words[1], developers, COUNT(developers)));
    char key[2 * KEY_BYTES + 1];
    if (read_key(&uuid, key))
        return 1;
    int status = 0;
    for (char **step = words + 2; *step; step++) {
        TEEC_Result result = !strcmp(*step, "hold")    ? tell("/sys/class/tee/tee0/load", key)
                             : !strcmp(*step, "drop")  ? tell("/sys/class/tee/tee0/unload", key)
                             : !strcmp(*step, "where") ? where(key)
                                                       : invoke(&uuid, *step);
        if (result)
            fprintf(stderr, "tenant: %s %s failed with %#x\n", words[1], *step, result);
        status |= result != 0;
    }
    return status;
}
