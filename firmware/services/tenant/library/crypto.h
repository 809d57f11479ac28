/* Cryptographic operations. Each has its own copy of its key. One that is not started holds nothing
 * else, and its state is all zero. */
#pragma once
#include <mbedtls/cipher.h>
#include <mbedtls/gcm.h>
#include <mbedtls/md.h>

#include "ccm.h"
#include "key.h"
#include "library.h"

enum scheme { DIGEST, HMAC, CMAC, ECB, CBC, CTR, GCM, CCM, RSA_V15, RSA_V21, ECDSA, ECDH };

struct algorithm {
    uint32_t id, key_type; /* of a pair, for public keys */
    enum scheme scheme;
    mbedtls_md_type_t hash;
};

struct crypto {
    struct handle handle;
    const struct algorithm *algorithm;
    uint32_t mode;
    struct key key;
    bool is_started, is_active;
    struct {
        mbedtls_md_context_t md;
        mbedtls_cipher_context_t cmac;
        mbedtls_aes_context aes;
        mbedtls_gcm_context gcm;
        uint8_t *header; /* GCM's nonce and then its AAD, which Mbed TLS takes all at once */
        struct progress {
            size_t tag_bytes, nonce_bytes, header_bytes, held_bytes;
            uint8_t held[BLOCK_BYTES];
            struct counter counter; /* CBC's is its IV */
            struct ccm ccm;
        } progress;
    } state;
};

static inline uint32_t class_of(const struct crypto *crypto)
{
    return crypto->algorithm->id >> 28;
}

static inline const mbedtls_md_info_t *hash_of(const struct crypto *crypto)
{
    return mbedtls_md_info_from_type(crypto->algorithm->hash);
}

/* operations.c. The first two refuse any other. */
struct crypto *crypto_with_key(uint64_t number, uint32_t class);
struct crypto *crypto_started(uint64_t number, uint32_t class);
void crypto_stop(struct crypto *crypto);

/* Where a function has no result for it, want of memory is a panic. */
void require_memory(bool has_it);

call_handler on_is_supported, on_operation_allocate, on_operation_free, on_operation_info,
    on_operation_reset, on_operation_key, on_operation_copy;

/* hashes.c and ciphers.c. A copy is to one that is stopped, and has the key. */
bool hash_start(struct crypto *crypto);
size_t hash_bytes(const struct crypto *crypto);
void hash_copy(struct crypto *to, const struct crypto *from);
void cipher_copy(struct crypto *to, const struct crypto *from);

call_handler on_digest_update, on_digest_final, on_mac_init, on_mac_update, on_mac_final,
    on_mac_compare;
call_handler on_cipher_init, on_cipher_update, on_cipher_final, on_ae_init, on_ae_aad, on_ae_update,
    on_ae_encrypt_final, on_ae_decrypt_final;

/* asymmetric.c, and behind it rsa.c and ecc.c. A new key has its size already. */
struct message {
    const uint8_t *data;
    size_t bytes;
    struct attributes attributes;
};

enum { MAX_RSA_BYTES = 512 };

call_handler on_encrypt, on_decrypt, on_sign, on_verify, on_derive;

TEE_Result rsa_check(const struct key *key);
TEE_Result rsa_generate(struct key *key, const struct attributes *given);
TEE_Result rsa_sign(const struct crypto *crypto, const struct message *digest, uint8_t *signature);
TEE_Result rsa_verify(const struct crypto *crypto, const struct message *digest,
                      const uint8_t *signature);
TEE_Result rsa_encrypt(const struct crypto *crypto, const struct message *plain, uint8_t *cipher);
TEE_Result rsa_decrypt(const struct crypto *crypto, const struct message *cipher,
                       uint8_t plain[MAX_RSA_BYTES], size_t *bytes);

TEE_Result ecc_check(const struct key *key);
TEE_Result ecc_generate(struct key *key, const struct attributes *given);
TEE_Result ecc_sign(const struct crypto *crypto, const struct message *digest, uint8_t *signature);
TEE_Result ecc_verify(const struct crypto *crypto, const struct message *digest,
                      const uint8_t *signature);
TEE_Result ecc_derive(const struct key *key, const struct attribute *x, const struct attribute *y,
                      uint8_t *secret);
