/* A wallet that signs only what its user has seen, and has approved with the PIN.
 *
 * The key and the PIN are one persistent object. As two, Linux could delete the PIN alone, and have
 * a new one chosen for the old key. */
#include <bulkhead_ta.h>
#include <inttypes.h>
#include <stdio.h>
#include <tee_internal_api.h>
#include <wallet_ta.h>

#include "keypad.h"

enum { KEY_BITS = 256, DIGEST_BYTES = 32, MOST_TRIES = 3, CLAIM_MS = 120000 };

static const char name[] = "wallet";

struct wallet {
    TEE_ObjectHandle key;
    struct {
        struct pin pin;
        uint32_t tries_left;
        uint32_t orders; /* signed so far */
    } kept;              /* as the key's data */
};

static TEE_Result load(struct wallet *wallet)
{
    uint32_t access = TEE_DATA_FLAG_ACCESS_READ | TEE_DATA_FLAG_ACCESS_WRITE;
    size_t bytes = 0;
    TEE_Result result =
        TEE_OpenPersistentObject(TEE_STORAGE_PRIVATE, name, sizeof name, access, &wallet->key);
    if (!result)
        result = TEE_ReadObjectData(wallet->key, &wallet->kept, sizeof wallet->kept, &bytes);
    return result || bytes == sizeof wallet->kept ? result : TEE_ERROR_CORRUPT_OBJECT;
}

static TEE_Result save(const struct wallet *wallet)
{
    TEE_Result result = TEE_SeekObjectData(wallet->key, 0, TEE_DATA_SEEK_SET);
    return result ? result : TEE_WriteObjectData(wallet->key, &wallet->kept, sizeof wallet->kept);
}

static bool is_same(const struct pin *one, const struct pin *other)
{
    unsigned difference = 0;
    for (size_t at = 0; at < sizeof one->digits; at++)
        difference |= (unsigned)(one->digits[at] ^ other->digits[at]);
    return !difference;
}

static TEE_Result make_key(struct wallet *wallet)
{
    TEE_ObjectHandle key = TEE_HANDLE_NULL;
    TEE_Attribute curve;
    TEE_InitValueAttribute(&curve, TEE_ATTR_ECC_CURVE, TEE_ECC_CURVE_NIST_P256, 0);
    TEE_Result result = TEE_AllocateTransientObject(TEE_TYPE_ECDSA_KEYPAIR, KEY_BITS, &key);
    if (!result)
        result = TEE_GenerateKey(key, KEY_BITS, &curve, 1);
    if (!result)
        result = TEE_RestrictObjectUsage1(key, TEE_USAGE_SIGN); /* Not even this TA can read it. */
    if (!result)
        result = TEE_CreatePersistentObject(TEE_STORAGE_PRIVATE, name, sizeof name,
                                            TEE_DATA_FLAG_ACCESS_READ, key, &wallet->kept,
                                            sizeof wallet->kept, &wallet->key);
    TEE_FreeTransientObject(key);
    return result;
}

static TEE_Result create(struct wallet *wallet)
{
    TEE_Result result = load(wallet);
    if (result != TEE_ERROR_ITEM_NOT_FOUND)
        return result ? result : TEE_ERROR_ACCESS_CONFLICT;
    struct pin again;
    if ((result = bh_trusted_claim(CLAIM_MS)) ||
        (result = keypad_ask("Choose a PIN: ", &wallet->kept.pin)) ||
        (result = keypad_ask("The same again: ", &again)))
        return result;
    if (!is_same(&wallet->kept.pin, &again))
        return WALLET_WRONG_PIN;
    wallet->kept.tries_left = MOST_TRIES;
    result = make_key(wallet);
    return result ? result : keypad_show("The wallet is ready.");
}

static bool has_room(TEE_Param *parameter, size_t bytes)
{
    bool fits = parameter->memref.buffer && parameter->memref.size >= bytes;
    parameter->memref.size = bytes;
    return fits;
}

static TEE_Result give_public_key(struct wallet *wallet, TEE_Param *pair)
{
    if (!has_room(pair, WALLET_PAIR_BYTES))
        return TEE_ERROR_SHORT_BUFFER;
    const uint32_t halves[] = {TEE_ATTR_ECC_PUBLIC_VALUE_X, TEE_ATTR_ECC_PUBLIC_VALUE_Y};
    TEE_Result result = load(wallet);
    TEE_MemFill(pair->memref.buffer, 0, WALLET_PAIR_BYTES);
    for (size_t half = 0; half < 2 && !result; half++) {
        uint8_t number[WALLET_NUMBER_BYTES]; /* which may come without its leading zeros */
        size_t bytes = sizeof number;
        result = TEE_GetObjectBufferAttribute(wallet->key, halves[half], number, &bytes);
        uint8_t *end = (uint8_t *)pair->memref.buffer + (half + 1) * sizeof number;
        if (!result)
            TEE_MemMove(end - bytes, number, bytes);
    }
    return result;
}

/* Checks a copy, as the client can change its own. Other characters could redraw the screen. */
static bool take_payee(const TEE_Param *given, char payee[WALLET_PAYEE_BYTES + 1])
{
    size_t bytes = given->memref.size;
    if (!given->memref.buffer || !bytes || bytes > WALLET_PAYEE_BYTES)
        return false;
    TEE_MemMove(payee, given->memref.buffer, bytes);
    payee[bytes] = '\0';
    for (size_t at = 0; at < bytes; at++)
        if (payee[at] <= ' ' || payee[at] > '~')
            return false;
    return true;
}

/* The try is spent before the PIN is compared, so that to cut the power wins no guess. */
static TEE_Result approve(struct wallet *wallet, const char *order)
{
    struct pin typed;
    TEE_Result result;
    if ((result = keypad_show(order)) || (result = keypad_ask("PIN, or Enter to refuse: ", &typed)))
        return result;
    wallet->kept.tries_left--;
    if ((result = save(wallet)))
        return result;
    if (!is_same(&wallet->kept.pin, &typed))
        return WALLET_WRONG_PIN;
    wallet->kept.tries_left = MOST_TRIES;
    wallet->kept.orders++;
    return save(wallet);
}

static TEE_Result sign(TEE_ObjectHandle key, const char *order, size_t order_bytes, TEE_Param *pair)
{
    TEE_OperationHandle hashing = TEE_HANDLE_NULL, signing = TEE_HANDLE_NULL;
    uint8_t digest[DIGEST_BYTES];
    size_t bytes = sizeof digest;
    TEE_Result result = TEE_AllocateOperation(&hashing, TEE_ALG_SHA256, TEE_MODE_DIGEST, 0);
    if (!result)
        result = TEE_DigestDoFinal(hashing, order, order_bytes, digest, &bytes);
    if (!result)
        result = TEE_AllocateOperation(&signing, TEE_ALG_ECDSA_SHA256, TEE_MODE_SIGN, KEY_BITS);
    if (!result)
        result = TEE_SetOperationKey(signing, key);
    if (!result)
        result = TEE_AsymmetricSignDigest(signing, NULL, 0, digest, bytes, pair->memref.buffer,
                                          &pair->memref.size);
    TEE_FreeOperation(hashing);
    TEE_FreeOperation(signing);
    return result;
}

static TEE_Result pay(struct wallet *wallet, TEE_Param parameters[4])
{
    char payee[WALLET_PAYEE_BYTES + 1], order[WALLET_ORDER_BYTES];
    uint32_t amount = parameters[0].value.a;
    if (!amount || !take_payee(&parameters[1], payee))
        return TEE_ERROR_BAD_PARAMETERS;
    bool fits = has_room(&parameters[2], sizeof order);
    if (!has_room(&parameters[3], WALLET_PAIR_BYTES) || !fits)
        return TEE_ERROR_SHORT_BUFFER;
    TEE_Result result;
    if ((result = load(wallet)) || (result = bh_trusted_claim(CLAIM_MS)))
        return result;
    if (!wallet->kept.tries_left)
        return WALLET_LOCKED;
    size_t bytes = (size_t)snprintf(order, sizeof order, "Order %" PRIu32 ": pay %" PRIu32 " to %s",
                                    wallet->kept.orders + 1, amount, payee);
    if ((result = approve(wallet, order)) ||
        (result = sign(wallet->key, order, bytes, &parameters[3])))
        return result;
    TEE_MemMove(parameters[2].memref.buffer, order, bytes);
    parameters[2].memref.size = bytes;
    keypad_show("Signed.");
    return TEE_SUCCESS;
}

static TEE_Result carry_out(struct wallet *wallet, uint32_t command, uint32_t types,
                            TEE_Param parameters[4])
{
    const uint32_t none = TEE_PARAM_TYPE_NONE, out = TEE_PARAM_TYPE_MEMREF_OUTPUT;
    if (command == WALLET_CREATE && types == TEE_PARAM_TYPES(none, none, none, none))
        return create(wallet);
    if (command == WALLET_PUBLIC_KEY && types == TEE_PARAM_TYPES(out, none, none, none))
        return give_public_key(wallet, &parameters[0]);
    if (command == WALLET_PAY &&
        types == TEE_PARAM_TYPES(TEE_PARAM_TYPE_VALUE_INPUT, TEE_PARAM_TYPE_MEMREF_INPUT, out, out))
        return pay(wallet, parameters);
    return TEE_ERROR_BAD_PARAMETERS;
}

static const char *complaint(TEE_Result result)
{
    switch (result) {
    case WALLET_REFUSED:
        return "Refused.";
    case WALLET_WRONG_PIN:
        return "Wrong PIN.";
    case WALLET_LOCKED:
        return "The wallet is locked.";
    case WALLET_BAD_PIN:
        return "A PIN is 4 to 12 digits.";
    default:
        return "Abandoned.";
    }
}

TEE_Result TA_InvokeCommandEntryPoint(void *session, uint32_t command, uint32_t types,
                                      TEE_Param parameters[4])
{
    (void)session;
    struct wallet wallet = {.key = TEE_HANDLE_NULL};
    TEE_Result result = carry_out(&wallet, command, types, parameters);
    /* Neither does anything unless the command came to claim the device. */
    if (result)
        keypad_show(complaint(result));
    bh_trusted_release();
    TEE_CloseObject(wallet.key);
    return result;
}

TEE_Result TA_CreateEntryPoint(void)
{
    return TEE_SUCCESS;
}

void TA_DestroyEntryPoint(void)
{
}

TEE_Result TA_OpenSessionEntryPoint(uint32_t types, TEE_Param parameters[4], void **session)
{
    (void)parameters;
    (void)session;
    return types ? TEE_ERROR_BAD_PARAMETERS : TEE_SUCCESS;
}

void TA_CloseSessionEntryPoint(void *session)
{
    (void)session;
}
