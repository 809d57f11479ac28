/* The algorithms, and what all operations have in common. */
#include <stdlib.h>
#include <string.h>

#include "crypto.h"
#include "objects.h"

#define WITH_ANY(hash)                                                                             \
    {TEE_ALG_##hash, 0, DIGEST, MBEDTLS_MD_##hash},                                                \
        {TEE_ALG_HMAC_##hash, TEE_TYPE_HMAC_##hash, HMAC, MBEDTLS_MD_##hash},                      \
        {TEE_ALG_RSASSA_PKCS1_V1_5_##hash, TEE_TYPE_RSA_KEYPAIR, RSA_V15, MBEDTLS_MD_##hash},
#define WITH_SHA(hash)                                                                             \
    WITH_ANY(hash){TEE_ALG_RSASSA_PKCS1_PSS_MGF1_##hash, TEE_TYPE_RSA_KEYPAIR, RSA_V21,            \
                   MBEDTLS_MD_##hash},                                                             \
        {TEE_ALG_RSAES_PKCS1_OAEP_MGF1_##hash, TEE_TYPE_RSA_KEYPAIR, RSA_V21, MBEDTLS_MD_##hash},  \
        {TEE_ALG_ECDSA_##hash, TEE_TYPE_ECDSA_KEYPAIR, ECDSA, MBEDTLS_MD_##hash},

static const struct algorithm algorithms[] = {
    {TEE_ALG_AES_ECB_NOPAD, TEE_TYPE_AES, ECB, MBEDTLS_MD_NONE},
    {TEE_ALG_AES_CBC_NOPAD, TEE_TYPE_AES, CBC, MBEDTLS_MD_NONE},
    {TEE_ALG_AES_CTR, TEE_TYPE_AES, CTR, MBEDTLS_MD_NONE},
    {TEE_ALG_AES_GCM, TEE_TYPE_AES, GCM, MBEDTLS_MD_NONE},
    {TEE_ALG_AES_CCM, TEE_TYPE_AES, CCM, MBEDTLS_MD_NONE},
    {TEE_ALG_AES_CMAC, TEE_TYPE_AES, CMAC, MBEDTLS_MD_NONE},
    {TEE_ALG_RSAES_PKCS1_V1_5, TEE_TYPE_RSA_KEYPAIR, RSA_V15, MBEDTLS_MD_NONE},
    {TEE_ALG_ECDH_DERIVE_SHARED_SECRET, TEE_TYPE_ECDH_KEYPAIR, ECDH, MBEDTLS_MD_NONE},
    WITH_ANY(MD5) WITH_SHA(SHA1) WITH_SHA(SHA224) WITH_SHA(SHA256) WITH_SHA(SHA384)
        WITH_SHA(SHA512)};

static const uint32_t usage_for[] = {
    [TEE_MODE_ENCRYPT] = TEE_USAGE_ENCRYPT, [TEE_MODE_DECRYPT] = TEE_USAGE_DECRYPT,
    [TEE_MODE_SIGN] = TEE_USAGE_SIGN,       [TEE_MODE_VERIFY] = TEE_USAGE_VERIFY,
    [TEE_MODE_MAC] = TEE_USAGE_MAC,         [TEE_MODE_DERIVE] = TEE_USAGE_DERIVE,
};

static const struct algorithm *algorithm_of(uint64_t id)
{
    for (size_t index = 0; index < sizeof algorithms / sizeof *algorithms; index++)
        if (algorithms[index].id == id)
            return &algorithms[index];
    return NULL;
}

static bool has_mode(const struct algorithm *algorithm, uint64_t mode)
{
    switch (algorithm->id >> 28) {
    case TEE_OPERATION_DIGEST:
        return mode == TEE_MODE_DIGEST;
    case TEE_OPERATION_MAC:
        return mode == TEE_MODE_MAC;
    case TEE_OPERATION_ASYMMETRIC_SIGNATURE:
        return mode == TEE_MODE_SIGN || mode == TEE_MODE_VERIFY;
    case TEE_OPERATION_KEY_DERIVATION:
        return mode == TEE_MODE_DERIVE;
    default:
        return mode == TEE_MODE_ENCRYPT || mode == TEE_MODE_DECRYPT;
    }
}

void crypto_stop(struct crypto *crypto)
{
    mbedtls_md_free(&crypto->state.md);
    mbedtls_cipher_free(&crypto->state.cmac);
    mbedtls_cipher_free(&crypto->state.gcm.cipher_ctx);
    free(crypto->state.header);
    memset(&crypto->state, 0, sizeof crypto->state);
    crypto->is_started = crypto->is_active = false;
}

static void release(void *whole)
{
    crypto_stop(whole);
    key_free(&((struct crypto *)whole)->key);
}

static const struct handle_kind crypto_kind = {"passed a handle that is none of its operations",
                                               sizeof(struct crypto), release};

static bool has_key(const struct crypto *crypto)
{
    return crypto->key.bits || class_of(crypto) == TEE_OPERATION_DIGEST;
}

struct crypto *crypto_with_key(uint64_t number, uint32_t class)
{
    struct crypto *crypto = handle_find(&crypto_kind, number);
    require(class_of(crypto) == class, "passed an operation of another class");
    require(has_key(crypto), "passed an operation that has no key");
    return crypto;
}

struct crypto *crypto_started(uint64_t number, uint32_t class)
{
    struct crypto *crypto = crypto_with_key(number, class);
    require(crypto->is_started, "passed an operation that is not initialized");
    return crypto;
}

void require_memory(bool has_it)
{
    require(has_it, "needs more memory than its tenant has left");
}

TEE_Result on_is_supported(const uint64_t x[8])
{
    const struct algorithm *algorithm = algorithm_of(x[0]);
    bool has_curve = algorithm && (algorithm->scheme == ECDSA || algorithm->scheme == ECDH);
    bool fits = has_curve ? curve_bits(x[1]) : x[1] == TEE_CRYPTO_ELEMENT_NONE;
    return algorithm && fits ? TEE_SUCCESS : TEE_ERROR_NOT_SUPPORTED;
}

TEE_Result on_operation_allocate(const uint64_t x[8])
{
    uint8_t *place = handle_place(x[3]);
    const struct algorithm *algorithm = algorithm_of(x[0]);
    if (!algorithm || !has_mode(algorithm, x[1]))
        return TEE_ERROR_NOT_SUPPORTED;
    uint32_t type = algorithm->key_type;
    if (x[1] == TEE_MODE_ENCRYPT || x[1] == TEE_MODE_VERIFY)
        type &= ~KEY_PAIR_BIT;
    if (type && !key_size_is_valid(type, x[2]))
        return TEE_ERROR_NOT_SUPPORTED;
    struct crypto *crypto = handle_new(&crypto_kind);
    if (!crypto)
        return TEE_ERROR_OUT_OF_MEMORY;
    crypto->algorithm = algorithm;
    crypto->mode = x[1];
    if (type ? key_make(&crypto->key, type, x[2]) : hash_start(crypto))
        return handle_give(place, crypto);
    handle_free(crypto);
    return TEE_ERROR_OUT_OF_MEMORY;
}

TEE_Result on_operation_free(const uint64_t x[8])
{
    handle_free(handle_find(&crypto_kind, x[0]));
    return TEE_SUCCESS;
}

TEE_Result on_operation_info(const uint64_t x[8])
{
    const struct crypto *crypto = handle_find(&crypto_kind, x[0]);
    uint32_t class = class_of(crypto);
    bool is_hash = class == TEE_OPERATION_DIGEST || class == TEE_OPERATION_MAC;
    struct tee_operation_info info = {
        .algorithm = crypto->algorithm->id,
        .kind = class,
        .mode = crypto->mode,
        .digest_bytes = is_hash ? hash_bytes(crypto) : crypto->state.progress.tag_bytes,
        .max_bits = crypto->key.max_bits,
        .bits = crypto->key.bits,
        .usage = usage_for[crypto->mode],
        .flags = (has_key(crypto) ? TEE_HANDLE_FLAG_KEY_SET : 0) |
                 (crypto->is_started ? TEE_HANDLE_FLAG_INITIALIZED : 0),
        .state = crypto->is_active ? TEE_OPERATION_STATE_ACTIVE : TEE_OPERATION_STATE_INITIAL,
    };
    memcpy(writable(x[1], sizeof info), &info, sizeof info);
    return TEE_SUCCESS;
}

TEE_Result on_operation_reset(const uint64_t x[8])
{
    struct crypto *crypto = handle_find(&crypto_kind, x[0]);
    require(has_key(crypto), "passed an operation that has no key");
    if (class_of(crypto) == TEE_OPERATION_DIGEST)
        hash_start(crypto);
    else
        crypto_stop(crypto);
    return TEE_SUCCESS;
}

TEE_Result on_operation_key(const uint64_t x[8])
{
    struct crypto *crypto = handle_find(&crypto_kind, x[0]);
    const struct key *key = x[1] ? object_filled(x[1])->key : NULL;
    require(class_of(crypto) != TEE_OPERATION_DIGEST, "gave a key to a digest");
    require(!crypto->is_active, "changed the key of an operation that is under way");
    require(!key || key_accepts(&crypto->key, key),
            "passed a key of another type, or too long a one");
    require(!key || key->usage & usage_for[crypto->mode], "passed a key whose usage forbids that");
    crypto_stop(crypto);
    if (key)
        key_copy(&crypto->key, key);
    else
        key_clear(&crypto->key);
    return TEE_SUCCESS;
}

TEE_Result on_operation_copy(const uint64_t x[8])
{
    struct crypto *to = handle_find(&crypto_kind, x[0]);
    const struct crypto *from = handle_find(&crypto_kind, x[1]);
    require(to->algorithm == from->algorithm && to->mode == from->mode,
            "copied an operation to one of another algorithm or mode");
    require(from->key.bits <= to->key.max_bits, "copied an operation to one for shorter keys");
    if (to == from)
        return TEE_SUCCESS;
    crypto_stop(to);
    if (to->key.type)
        key_copy(&to->key, &from->key);
    bool is_hash = class_of(to) == TEE_OPERATION_DIGEST || class_of(to) == TEE_OPERATION_MAC;
    if (from->is_started)
        (is_hash ? hash_copy : cipher_copy)(to, from);
    to->is_active = from->is_active;
    return TEE_SUCCESS;
}
