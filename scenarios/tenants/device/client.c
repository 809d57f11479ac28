/* turns DEVELOPER COMMAND NUMBER [TEXT]: prints the result, the number and the text.
 * turns DEVELOPER: keeps a session open, and so the tenant alive. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <tee_client_api.h>
#include <unistd.h>

#include "turns.h"

static uint32_t number(const char *word)
{
    return (uint32_t)strtoul(word, NULL, 10);
}

int main(int count, char **words)
{
    if (count < 2)
        return 2;
    TEEC_UUID uuid = TURNS_UUID(number(words[1]));
    TEEC_Context context;
    TEEC_Session session;
    if (TEEC_InitializeContext(NULL, &context) ||
        TEEC_OpenSession(&context, &session, &uuid, TEEC_LOGIN_PUBLIC, NULL, NULL, NULL))
        return 1;
    if (count < 4)
        return pause();
    char text[64];
    snprintf(text, sizeof text, "%s", count > 4 ? words[4] : "");
    TEEC_Operation operation = {
        .paramTypes = TEEC_PARAM_TYPES(TEEC_VALUE_INOUT, TEEC_MEMREF_TEMP_INOUT, 0, 0),
        .params[0].value.a = number(words[3]),
        .params[1].tmpref = {text, sizeof text}};
    TEEC_Result result = TEEC_InvokeCommand(&session, number(words[2]), &operation, NULL);
    int bytes = result ? 0 : (int)operation.params[1].tmpref.size;
    printf("%x %u %.*s\n", result, operation.params[0].value.a, bytes, text);
    return 0;
}
