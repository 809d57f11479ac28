/* CCM as RFC 3610 has it, on Mbed TLS's AES. Its own CCM takes a message only all at once, and
 * GlobalPlatform gives one in parts. The caller keeps to the lengths that it began with. */
#pragma once
#include <mbedtls/aes.h>
#include <stdbool.h>
#include <stdint.h>

enum { BLOCK_BYTES = 16, CCM_LEAST_NONCE_BYTES = 7, CCM_MOST_NONCE_BYTES = 13 };

struct counter {
    uint8_t next[BLOCK_BYTES], stream[BLOCK_BYTES];
    size_t used_bytes;
};

struct ccm {
    struct counter counter;
    uint8_t mac[BLOCK_BYTES], mask[BLOCK_BYTES];
    size_t mac_bytes;
    uint64_t aad_left, payload_left;
};

/* With `aad_left` and `payload_left` set, and all else zero. False if the nonce leaves too few
 * bytes for the payload's length. */
bool ccm_start(struct ccm *ccm, mbedtls_aes_context *aes, const uint8_t *nonce, size_t nonce_bytes,
               size_t tag_bytes);
void ccm_add_aad(struct ccm *ccm, mbedtls_aes_context *aes, const uint8_t *data, size_t bytes);
void ccm_crypt(struct ccm *ccm, mbedtls_aes_context *aes, bool encrypts, uint8_t *data,
               size_t bytes);
void ccm_finish(struct ccm *ccm, mbedtls_aes_context *aes, uint8_t tag[BLOCK_BYTES]);
