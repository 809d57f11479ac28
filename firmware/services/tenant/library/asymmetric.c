/* The calls that use a public or a private key. */
#include <string.h>

#include "crypto.h"
#include "objects.h"

static const struct crypto *begin(const uint64_t x[8], uint32_t class, uint32_t mode,
                                  struct message *message)
{
    const struct crypto *crypto = crypto_with_key(x[0], class);
    require(crypto->mode == mode, "passed an operation of another mode");
    message->data = readable(x[3], x[4]);
    message->bytes = x[4];
    attributes_at(&message->attributes, x + 5);
    return crypto;
}

static bool is_ecdsa(const struct crypto *crypto)
{
    return crypto->algorithm->scheme == ECDSA;
}

/* In version 1.1 an ECDSA algorithm named a curve and no hash, so any digest will do for one. */
static const struct crypto *begin_signature(const uint64_t x[8], uint32_t mode,
                                            struct message *digest)
{
    const struct crypto *crypto = begin(x, TEE_OPERATION_ASYMMETRIC_SIGNATURE, mode, digest);
    require(is_ecdsa(crypto) ? digest->bytes
                             : digest->bytes == mbedtls_md_get_size(hash_of(crypto)),
            "passed a digest of the wrong length");
    return crypto;
}

static size_t result_bytes(const struct crypto *crypto)
{
    return bytes_for(crypto->key.bits) * (is_ecdsa(crypto) ? 2 : 1);
}

/* A result is made apart, as its place may overlap the input. */
static TEE_Result deliver(TEE_Result result, uint8_t *to, uint8_t made[MAX_RSA_BYTES], size_t bytes)
{
    if (!result)
        memcpy(to, made, bytes);
    explicit_bzero(made, MAX_RSA_BYTES);
    return result;
}

TEE_Result on_sign(const uint64_t x[8])
{
    struct message digest;
    const struct crypto *crypto = begin_signature(x, TEE_MODE_SIGN, &digest);
    struct output output = output_at(x + 1);
    uint8_t *to = output_claim(&output, result_bytes(crypto)), made[MAX_RSA_BYTES];
    if (!to)
        return TEE_ERROR_SHORT_BUFFER;
    TEE_Result result = (is_ecdsa(crypto) ? ecc_sign : rsa_sign)(crypto, &digest, made);
    return deliver(result, to, made, result_bytes(crypto));
}

TEE_Result on_verify(const uint64_t x[8])
{
    struct message digest;
    const struct crypto *crypto = begin_signature(x, TEE_MODE_VERIFY, &digest);
    const uint8_t *signature = readable(x[1], x[2]);
    if (x[2] != result_bytes(crypto))
        return TEE_ERROR_SIGNATURE_INVALID;
    return (is_ecdsa(crypto) ? ecc_verify : rsa_verify)(crypto, &digest, signature);
}

TEE_Result on_encrypt(const uint64_t x[8])
{
    struct message plain;
    const struct crypto *crypto =
        begin(x, TEE_OPERATION_ASYMMETRIC_CIPHER, TEE_MODE_ENCRYPT, &plain);
    struct output output = output_at(x + 1);
    uint8_t *to = output_claim(&output, result_bytes(crypto)), made[MAX_RSA_BYTES];
    if (!to)
        return TEE_ERROR_SHORT_BUFFER;
    return deliver(rsa_encrypt(crypto, &plain, made), to, made, result_bytes(crypto));
}

TEE_Result on_decrypt(const uint64_t x[8])
{
    struct message cipher;
    const struct crypto *crypto =
        begin(x, TEE_OPERATION_ASYMMETRIC_CIPHER, TEE_MODE_DECRYPT, &cipher);
    struct output output = output_at(x + 1);
    if (cipher.bytes != result_bytes(crypto))
        return TEE_ERROR_BAD_PARAMETERS;
    uint8_t made[MAX_RSA_BYTES];
    size_t bytes = 0;
    TEE_Result result = rsa_decrypt(crypto, &cipher, made, &bytes);
    uint8_t *to = result ? NULL : output_claim(&output, bytes);
    return deliver(result || to ? result : TEE_ERROR_SHORT_BUFFER, to, made, bytes);
}

TEE_Result on_derive(const uint64_t x[8])
{
    const struct key *own = &crypto_with_key(x[0], TEE_OPERATION_KEY_DERIVATION)->key;
    struct key *derived = object_empty_key(x[3]);
    struct attributes given;
    attributes_at(&given, x + 1);
    const struct attribute *peer_x = attribute_find(&given, TEE_ATTR_ECC_PUBLIC_VALUE_X);
    const struct attribute *peer_y = attribute_find(&given, TEE_ATTR_ECC_PUBLIC_VALUE_Y);
    require(peer_x && peer_y, "left out the other side's public key");
    require(derived->type == TEE_TYPE_GENERIC_SECRET, "passed an object that is no generic secret");
    uint8_t *secret = key_add(derived, TEE_ATTR_SECRET_VALUE, bytes_for(own->bits));
    require(secret, "passed an object that is too small for the secret");
    TEE_Result result = ecc_derive(own, peer_x, peer_y, secret);
    require_memory(result != TEE_ERROR_OUT_OF_MEMORY);
    require(!result, "passed a public key that is not on the curve");
    derived->bits = 8 * bytes_for(own->bits);
    return TEE_SUCCESS;
}
