/* RSA. Mbed TLS's form of a key lasts for one call. */
#include <mbedtls/rsa.h>

#include "crypto.h"

enum { USUAL_EXPONENT = 65537 };

/* A context ends with a mutex, and the library was built for glibc's, which is longer than musl's.
 */
struct padded_context {
    mbedtls_rsa_context rsa;
    uint64_t rest_of_mutex;
};

#define NEW_CONTEXT (&(struct padded_context){0}.rsa)

static int load(mbedtls_rsa_context *rsa, const struct key *key, const struct algorithm *algorithm)
{
    bool is_v21 = algorithm && algorithm->scheme == RSA_V21;
    mbedtls_rsa_init(rsa, is_v21 ? MBEDTLS_RSA_PKCS_V21 : MBEDTLS_RSA_PKCS_V15,
                     is_v21 ? (int)algorithm->hash : MBEDTLS_MD_NONE);
    size_t bytes[5];
    const uint8_t *n = key_find(key, TEE_ATTR_RSA_MODULUS, &bytes[0]);
    const uint8_t *p = key_find(key, TEE_ATTR_RSA_PRIME1, &bytes[1]);
    const uint8_t *q = key_find(key, TEE_ATTR_RSA_PRIME2, &bytes[2]);
    const uint8_t *d = key_find(key, TEE_ATTR_RSA_PRIVATE_EXPONENT, &bytes[3]);
    const uint8_t *e = key_find(key, TEE_ATTR_RSA_PUBLIC_EXPONENT, &bytes[4]);
    int error = mbedtls_rsa_import_raw(rsa, n, bytes[0], p, bytes[1], q, bytes[2], d, bytes[3], e,
                                       bytes[4]);
    if (error || (error = mbedtls_rsa_complete(rsa)))
        return error;
    /* Callers size their buffers by the key's bits. */
    return mbedtls_rsa_get_len(rsa) == bytes_for(key->bits) ? 0 : MBEDTLS_ERR_RSA_BAD_INPUT_DATA;
}

static TEE_Result unload(mbedtls_rsa_context *rsa, int error, TEE_Result otherwise)
{
    mbedtls_rsa_free(rsa);
    return result_of(error, otherwise);
}

TEE_Result rsa_check(const struct key *key)
{
    mbedtls_rsa_context *rsa = NEW_CONTEXT;
    int error = load(rsa, key, NULL);
    if (!error)
        error = key->type & KEY_PAIR_BIT ? mbedtls_rsa_check_privkey(rsa)
                                         : mbedtls_rsa_check_pubkey(rsa);
    return unload(rsa, error, TEE_ERROR_BAD_PARAMETERS);
}

TEE_Result rsa_generate(struct key *key, const struct attributes *given)
{
    const struct attribute *chosen = attribute_find(given, TEE_ATTR_RSA_PUBLIC_EXPONENT);
    uint64_t exponent = chosen ? 0 : USUAL_EXPONENT;
    for (size_t at = 0; chosen && at < chosen->bytes && exponent <= INT32_MAX; at++)
        exponent = exponent << 8 | chosen->data[at];
    if (exponent > INT32_MAX || exponent < 3 || exponent % 2 == 0)
        return TEE_ERROR_BAD_PARAMETERS;
    mbedtls_rsa_context *rsa = NEW_CONTEXT;
    mbedtls_rsa_init(rsa, MBEDTLS_RSA_PKCS_V15, MBEDTLS_MD_NONE);
    int error = mbedtls_rsa_gen_key(rsa, library_random, NULL, key->bits, (int)exponent);
    /* In the order of the type's attributes. */
    const mbedtls_mpi *parts[] = {&rsa->N, &rsa->E,  &rsa->D,  &rsa->P,
                                  &rsa->Q, &rsa->DP, &rsa->DQ, &rsa->QP};
    const struct key_type *type = key_type(key->type);
    for (size_t index = 0; !error && index < sizeof parts / sizeof(void *); index++) {
        size_t bytes = mbedtls_mpi_size(parts[index]);
        error =
            mbedtls_mpi_write_binary(parts[index], key_add(key, type->ids[index], bytes), bytes);
    }
    return unload(rsa, error, TEE_ERROR_BAD_PARAMETERS);
}

/* No salt is as long as a key, so the cap only keeps it from being negative. */
static int salt_bytes(const struct message *digest)
{
    const struct attribute *salt =
        attribute_find(&digest->attributes, TEE_ATTR_RSA_PSS_SALT_LENGTH);
    size_t bytes = salt ? salt->value[0] : digest->bytes;
    return bytes < MAX_RSA_BYTES ? (int)bytes : MAX_RSA_BYTES;
}

TEE_Result rsa_sign(const struct crypto *crypto, const struct message *digest, uint8_t *signature)
{
    mbedtls_rsa_context *rsa = NEW_CONTEXT;
    mbedtls_md_type_t hash = crypto->algorithm->hash;
    int error = load(rsa, &crypto->key, crypto->algorithm);
    if (!error && crypto->algorithm->scheme == RSA_V21)
        error = mbedtls_rsa_rsassa_pss_sign_ext(rsa, library_random, NULL, hash, digest->bytes,
                                                digest->data, salt_bytes(digest), signature);
    else if (!error)
        error = mbedtls_rsa_pkcs1_sign(rsa, library_random, NULL, MBEDTLS_RSA_PRIVATE, hash,
                                       digest->bytes, digest->data, signature);
    return unload(rsa, error, TEE_ERROR_BAD_PARAMETERS);
}

TEE_Result rsa_verify(const struct crypto *crypto, const struct message *digest,
                      const uint8_t *signature)
{
    mbedtls_rsa_context *rsa = NEW_CONTEXT;
    mbedtls_md_type_t hash = crypto->algorithm->hash;
    int error = load(rsa, &crypto->key, crypto->algorithm);
    if (!error && crypto->algorithm->scheme == RSA_V21)
        error = mbedtls_rsa_rsassa_pss_verify_ext(rsa, NULL, NULL, MBEDTLS_RSA_PUBLIC, hash,
                                                  digest->bytes, digest->data, hash,
                                                  salt_bytes(digest), signature);
    else if (!error)
        error = mbedtls_rsa_pkcs1_verify(rsa, NULL, NULL, MBEDTLS_RSA_PUBLIC, hash, digest->bytes,
                                         digest->data, signature);
    return unload(rsa, error, TEE_ERROR_SIGNATURE_INVALID);
}

static const struct attribute *label_of(const struct message *message)
{
    static const struct attribute none = {.data = (const uint8_t *)""};
    const struct attribute *label = attribute_find(&message->attributes, TEE_ATTR_RSA_OAEP_LABEL);
    return label ? label : &none;
}

TEE_Result rsa_encrypt(const struct crypto *crypto, const struct message *plain, uint8_t *cipher)
{
    mbedtls_rsa_context *rsa = NEW_CONTEXT;
    const struct attribute *label = label_of(plain);
    int error = load(rsa, &crypto->key, crypto->algorithm);
    if (!error && crypto->algorithm->scheme == RSA_V21)
        error = mbedtls_rsa_rsaes_oaep_encrypt(rsa, library_random, NULL, MBEDTLS_RSA_PUBLIC,
                                               label->data, label->bytes, plain->bytes, plain->data,
                                               cipher);
    else if (!error)
        error = mbedtls_rsa_pkcs1_encrypt(rsa, library_random, NULL, MBEDTLS_RSA_PUBLIC,
                                          plain->bytes, plain->data, cipher);
    return unload(rsa, error, TEE_ERROR_BAD_PARAMETERS);
}

TEE_Result rsa_decrypt(const struct crypto *crypto, const struct message *cipher,
                       uint8_t plain[MAX_RSA_BYTES], size_t *bytes)
{
    mbedtls_rsa_context *rsa = NEW_CONTEXT;
    const struct attribute *label = label_of(cipher);
    int error = load(rsa, &crypto->key, crypto->algorithm);
    if (!error && crypto->algorithm->scheme == RSA_V21)
        error = mbedtls_rsa_rsaes_oaep_decrypt(rsa, library_random, NULL, MBEDTLS_RSA_PRIVATE,
                                               label->data, label->bytes, bytes, cipher->data,
                                               plain, MAX_RSA_BYTES);
    else if (!error)
        error = mbedtls_rsa_pkcs1_decrypt(rsa, library_random, NULL, MBEDTLS_RSA_PRIVATE, bytes,
                                          cipher->data, plain, MAX_RSA_BYTES);
    return unload(rsa, error, TEE_ERROR_CIPHERTEXT_INVALID);
}
