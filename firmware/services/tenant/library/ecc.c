/* ECDSA and ECDH on NIST's curves. Mbed TLS's form of a key lasts for one call. */
#include <mbedtls/ecdh.h>
#include <mbedtls/ecdsa.h>
#include <string.h>

#include "crypto.h"

#define THEN(call) (error = error ? error : (call))

/* A key, and two numbers for a signature or a secret. */
struct work {
    mbedtls_ecp_keypair pair;
    mbedtls_mpi first, second;
};

static int begin(struct work *work, uint32_t curve)
{
    static const mbedtls_ecp_group_id groups[] = {
        MBEDTLS_ECP_DP_NONE,      MBEDTLS_ECP_DP_SECP192R1, MBEDTLS_ECP_DP_SECP224R1,
        MBEDTLS_ECP_DP_SECP256R1, MBEDTLS_ECP_DP_SECP384R1, MBEDTLS_ECP_DP_SECP521R1,
    };
    mbedtls_ecp_keypair_init(&work->pair);
    mbedtls_mpi_init(&work->first);
    mbedtls_mpi_init(&work->second);
    return mbedtls_ecp_group_load(&work->pair.grp, groups[curve_bits(curve) ? curve : 0]);
}

static TEE_Result end(struct work *work, int error, TEE_Result otherwise)
{
    mbedtls_ecp_keypair_free(&work->pair);
    mbedtls_mpi_free(&work->first);
    mbedtls_mpi_free(&work->second);
    return result_of(error, otherwise);
}

static int read_number(mbedtls_mpi *number, const struct key *key, uint32_t id)
{
    size_t bytes;
    const uint8_t *data = key_find(key, id, &bytes);
    return mbedtls_mpi_read_binary(number, data, bytes);
}

static int load(struct work *work, const struct key *key)
{
    size_t bytes;
    uint32_t curve = TEE_CRYPTO_ELEMENT_NONE;
    const uint8_t *value = key_find(key, TEE_ATTR_ECC_CURVE, &bytes);
    if (value)
        memcpy(&curve, value, sizeof curve);
    int error = begin(work, curve);
    THEN(read_number(&work->pair.Q.X, key, TEE_ATTR_ECC_PUBLIC_VALUE_X));
    THEN(read_number(&work->pair.Q.Y, key, TEE_ATTR_ECC_PUBLIC_VALUE_Y));
    THEN(mbedtls_mpi_lset(&work->pair.Q.Z, 1));
    THEN(read_number(&work->pair.d, key, TEE_ATTR_ECC_PRIVATE_VALUE));
    return error;
}

TEE_Result ecc_check(const struct key *key)
{
    struct work work;
    int error = load(&work, key);
    THEN(mbedtls_ecp_check_pubkey(&work.pair.grp, &work.pair.Q));
    if (key->type & KEY_PAIR_BIT)
        THEN(mbedtls_ecp_check_privkey(&work.pair.grp, &work.pair.d));
    return end(&work, error, TEE_ERROR_BAD_PARAMETERS);
}

static int add_number(struct key *key, uint32_t id, const mbedtls_mpi *number)
{
    size_t bytes = bytes_for(key->bits);
    return mbedtls_mpi_write_binary(number, key_add(key, id, bytes), bytes);
}

TEE_Result ecc_generate(struct key *key, const struct attributes *given)
{
    const struct attribute *curve = attribute_find(given, TEE_ATTR_ECC_CURVE);
    require(curve, "left out the curve");
    if (curve_bits(curve->value[0]) != key->bits)
        return TEE_ERROR_BAD_PARAMETERS;
    memcpy(key_add(key, curve->id, curve->bytes), curve->data, curve->bytes);
    struct work work;
    int error = begin(&work, curve->value[0]);
    THEN(mbedtls_ecp_gen_keypair(&work.pair.grp, &work.pair.d, &work.pair.Q, library_random, NULL));
    THEN(add_number(key, TEE_ATTR_ECC_PUBLIC_VALUE_X, &work.pair.Q.X));
    THEN(add_number(key, TEE_ATTR_ECC_PUBLIC_VALUE_Y, &work.pair.Q.Y));
    THEN(add_number(key, TEE_ATTR_ECC_PRIVATE_VALUE, &work.pair.d));
    return end(&work, error, TEE_ERROR_BAD_PARAMETERS);
}

/* By RFC 6979, so that a stored key stays safe on a machine whose random numbers repeat. */
TEE_Result ecc_sign(const struct crypto *crypto, const struct message *digest, uint8_t *signature)
{
    size_t bytes = bytes_for(crypto->key.bits);
    struct work work;
    int error = load(&work, &crypto->key);
    THEN(mbedtls_ecdsa_sign_det_ext(&work.pair.grp, &work.first, &work.second, &work.pair.d,
                                    digest->data, digest->bytes, crypto->algorithm->hash,
                                    library_random, NULL));
    THEN(mbedtls_mpi_write_binary(&work.first, signature, bytes));
    THEN(mbedtls_mpi_write_binary(&work.second, signature + bytes, bytes));
    return end(&work, error, TEE_ERROR_BAD_PARAMETERS);
}

TEE_Result ecc_verify(const struct crypto *crypto, const struct message *digest,
                      const uint8_t *signature)
{
    size_t bytes = bytes_for(crypto->key.bits);
    struct work work;
    int error = load(&work, &crypto->key);
    THEN(mbedtls_mpi_read_binary(&work.first, signature, bytes));
    THEN(mbedtls_mpi_read_binary(&work.second, signature + bytes, bytes));
    THEN(mbedtls_ecdsa_verify(&work.pair.grp, digest->data, digest->bytes, &work.pair.Q,
                              &work.first, &work.second));
    return end(&work, error, TEE_ERROR_SIGNATURE_INVALID);
}

TEE_Result ecc_derive(const struct key *key, const struct attribute *x, const struct attribute *y,
                      uint8_t *secret)
{
    struct work work;
    int error = load(&work, key);
    THEN(mbedtls_mpi_read_binary(&work.pair.Q.X, x->data, x->bytes));
    THEN(mbedtls_mpi_read_binary(&work.pair.Q.Y, y->data, y->bytes));
    THEN(mbedtls_ecp_check_pubkey(&work.pair.grp, &work.pair.Q));
    THEN(mbedtls_ecdh_compute_shared(&work.pair.grp, &work.first, &work.pair.Q, &work.pair.d,
                                     library_random, NULL));
    THEN(mbedtls_mpi_write_binary(&work.first, secret, bytes_for(key->bits)));
    return end(&work, error, TEE_ERROR_BAD_PARAMETERS);
}
