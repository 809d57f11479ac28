/* The wallet's client. It sees neither the key nor the PIN, and need not be trusted. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tee_client_api.h>
#include <wallet_ta.h>

static TEEC_Result ask(enum wallet_command command, TEEC_Operation *operation)
{
    const TEEC_UUID uuid = WALLET_UUID;
    TEEC_Context context;
    TEEC_Session session;
    uint32_t origin;
    TEEC_Result result = TEEC_InitializeContext(NULL, &context);
    if (result)
        return result;
    result = TEEC_OpenSession(&context, &session, &uuid, TEEC_LOGIN_PUBLIC, NULL, NULL, &origin);
    if (!result) {
        result = TEEC_InvokeCommand(&session, command, operation, &origin);
        TEEC_CloseSession(&session);
    }
    TEEC_FinalizeContext(&context);
    return result;
}

static void print_pair(const char *label, const uint8_t pair[WALLET_PAIR_BYTES])
{
    printf("%s: ", label);
    for (size_t at = 0; at < WALLET_PAIR_BYTES; at++)
        printf("%02x", pair[at]);
    printf("\n");
}

static TEEC_Result show_key(void)
{
    uint8_t key[WALLET_PAIR_BYTES] = {0};
    TEEC_Operation operation = {
        .paramTypes = TEEC_PARAM_TYPES(TEEC_MEMREF_TEMP_OUTPUT, TEEC_NONE, TEEC_NONE, TEEC_NONE),
        .params[0].tmpref = {key, sizeof key}};
    TEEC_Result result = ask(WALLET_PUBLIC_KEY, &operation);
    if (!result)
        print_pair("Key", key);
    return result;
}

static TEEC_Result pay(const char *amount, char *payee)
{
    char *end, order[WALLET_ORDER_BYTES];
    unsigned long long number = strtoull(amount, &end, 10);
    if (*end || number > UINT32_MAX)
        return TEEC_ERROR_BAD_PARAMETERS;
    uint8_t signature[WALLET_PAIR_BYTES] = {0};
    TEEC_Operation operation = {
        .paramTypes = TEEC_PARAM_TYPES(TEEC_VALUE_INPUT, TEEC_MEMREF_TEMP_INPUT,
                                       TEEC_MEMREF_TEMP_OUTPUT, TEEC_MEMREF_TEMP_OUTPUT),
        .params[0].value.a = (uint32_t)number,
        .params[1].tmpref = {payee, strlen(payee)},
        .params[2].tmpref = {order, sizeof order},
        .params[3].tmpref = {signature, sizeof signature}};
    TEEC_Result result = ask(WALLET_PAY, &operation);
    if (!result) {
        printf("%.*s\n", (int)operation.params[2].tmpref.size, order);
        print_pair("Signature", signature);
    }
    return result;
}

static const char *cause_of(TEEC_Result result)
{
    switch (result) {
    case WALLET_REFUSED:
        return "the user refused";
    case WALLET_WRONG_PIN:
        return "the PIN was wrong";
    case WALLET_LOCKED:
        return "it is locked, after three wrong PINs in a row";
    case WALLET_BAD_PIN:
        return "what the user typed is no PIN";
    case TEEC_ERROR_ITEM_NOT_FOUND:
        return "there is no wallet; `wallet create` makes one";
    case TEEC_ERROR_ACCESS_CONFLICT:
        return "there is a wallet already, or another tenant has taken the keypad";
    case TEEC_ERROR_BAD_PARAMETERS:
        return "an amount is a whole number from 1, and a payee is up to 32 characters, no spaces";
    default:
        return "the TEE failed";
    }
}

int main(int count, char **words)
{
    TEEC_Result result;
    if (count == 2 && !strcmp(words[1], "create")) {
        if (!(result = ask(WALLET_CREATE, NULL)))
            result = show_key();
    } else if (count == 2 && !strcmp(words[1], "key")) {
        result = show_key();
    } else if (count == 4 && !strcmp(words[1], "pay")) {
        result = pay(words[2], words[3]);
    } else {
        fprintf(stderr, "usage: wallet create | key | pay AMOUNT PAYEE\n");
        return 2;
    }
    if (result)
        fprintf(stderr, "wallet: %s (%#x)\n", cause_of(result), result);
    return result != TEEC_SUCCESS;
}
