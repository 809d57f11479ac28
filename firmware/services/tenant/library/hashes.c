/* Digests, HMAC and CMAC. */
#include <mbedtls/cmac.h>
#include <sodium/utils.h>
#include <string.h>

#include "crypto.h"

static enum scheme scheme_of(const struct crypto *crypto)
{
    return crypto->algorithm->scheme;
}

size_t hash_bytes(const struct crypto *crypto)
{
    return scheme_of(crypto) == CMAC ? BLOCK_BYTES : mbedtls_md_get_size(hash_of(crypto));
}

/* A digest is always started, so starting it afresh takes no memory. */
bool hash_start(struct crypto *crypto)
{
    mbedtls_md_context_t *md = &crypto->state.md;
    mbedtls_cipher_context_t *cmac = &crypto->state.cmac;
    size_t bytes;
    const uint8_t *key = key_find(&crypto->key, TEE_ATTR_SECRET_VALUE, &bytes);
    int error;
    if (scheme_of(crypto) == DIGEST) {
        error = (!crypto->is_started && mbedtls_md_setup(md, hash_of(crypto), false)) ||
                mbedtls_md_starts(md);
    } else if (scheme_of(crypto) == HMAC) {
        error =
            mbedtls_md_setup(md, hash_of(crypto), true) || mbedtls_md_hmac_starts(md, key, bytes);
    } else {
        const mbedtls_cipher_info_t *aes = mbedtls_cipher_info_from_values(
            MBEDTLS_CIPHER_ID_AES, 8 * (int)bytes, MBEDTLS_MODE_ECB);
        error = mbedtls_cipher_setup(cmac, aes) || mbedtls_cipher_cmac_starts(cmac, key, 8 * bytes);
    }
    crypto->is_active = scheme_of(crypto) != DIGEST;
    return crypto->is_started = !error;
}

void hash_copy(struct crypto *to, const struct crypto *from)
{
    require_memory(hash_start(to));
    if (scheme_of(to) == CMAC)
        *to->state.cmac.cmac_ctx = *from->state.cmac.cmac_ctx;
    else
        mbedtls_md_clone(&to->state.md, &from->state.md);
}

static void absorb(struct crypto *crypto, const uint64_t x[2])
{
    const uint8_t *data = readable(x[0], x[1]);
    if (scheme_of(crypto) == CMAC)
        mbedtls_cipher_cmac_update(&crypto->state.cmac, data, x[1]);
    else if (scheme_of(crypto) == HMAC)
        mbedtls_md_hmac_update(&crypto->state.md, data, x[1]);
    else
        mbedtls_md_update(&crypto->state.md, data, x[1]);
    crypto->is_active = true;
}

static void finish(struct crypto *crypto, uint8_t *hash)
{
    if (scheme_of(crypto) == DIGEST) {
        mbedtls_md_finish(&crypto->state.md, hash);
        hash_start(crypto);
        return;
    }
    if (scheme_of(crypto) == CMAC)
        mbedtls_cipher_cmac_finish(&crypto->state.cmac, hash);
    else
        mbedtls_md_hmac_finish(&crypto->state.md, hash);
    crypto_stop(crypto);
}

static TEE_Result give_hash(struct crypto *crypto, const uint64_t x[8])
{
    struct output output = output_at(x + 1);
    uint8_t *hash = output_claim(&output, hash_bytes(crypto));
    if (!hash)
        return TEE_ERROR_SHORT_BUFFER;
    absorb(crypto, x + 3);
    finish(crypto, hash);
    return TEE_SUCCESS;
}

TEE_Result on_digest_update(const uint64_t x[8])
{
    absorb(crypto_started(x[0], TEE_OPERATION_DIGEST), x + 1);
    return TEE_SUCCESS;
}

TEE_Result on_digest_final(const uint64_t x[8])
{
    return give_hash(crypto_started(x[0], TEE_OPERATION_DIGEST), x);
}

TEE_Result on_mac_init(const uint64_t x[8])
{
    struct crypto *crypto = crypto_with_key(x[0], TEE_OPERATION_MAC);
    crypto_stop(crypto);
    require_memory(hash_start(crypto));
    return TEE_SUCCESS;
}

TEE_Result on_mac_update(const uint64_t x[8])
{
    absorb(crypto_started(x[0], TEE_OPERATION_MAC), x + 1);
    return TEE_SUCCESS;
}

TEE_Result on_mac_final(const uint64_t x[8])
{
    return give_hash(crypto_started(x[0], TEE_OPERATION_MAC), x);
}

TEE_Result on_mac_compare(const uint64_t x[8])
{
    struct crypto *crypto = crypto_started(x[0], TEE_OPERATION_MAC);
    const uint8_t *given = readable(x[3], x[4]);
    uint8_t mac[MBEDTLS_MD_MAX_SIZE];
    absorb(crypto, x + 1);
    finish(crypto, mac);
    bool is_right = x[4] == hash_bytes(crypto) && sodium_memcmp(mac, given, x[4]) == 0;
    explicit_bzero(mac, sizeof mac);
    return is_right ? TEE_SUCCESS : TEE_ERROR_MAC_INVALID;
}
