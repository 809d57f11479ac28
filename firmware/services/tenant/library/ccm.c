#include "ccm.h"

#include <string.h>

enum { HAS_AAD = 0x40, TAG_SHIFT = 3, SHORT_AAD_END = 0xff00, LONG_AAD_MARK = 0xfffe };

static void end_block(struct ccm *ccm, mbedtls_aes_context *aes)
{
    if (ccm->mac_bytes)
        mbedtls_aes_crypt_ecb(aes, MBEDTLS_AES_ENCRYPT, ccm->mac, ccm->mac);
    ccm->mac_bytes = 0;
}

static void absorb(struct ccm *ccm, mbedtls_aes_context *aes, const uint8_t *data, size_t bytes)
{
    for (size_t at = 0; at < bytes; at++) {
        ccm->mac[ccm->mac_bytes++] ^= data[at];
        if (ccm->mac_bytes == BLOCK_BYTES)
            end_block(ccm, aes);
    }
}

static void absorb_number(struct ccm *ccm, mbedtls_aes_context *aes, uint64_t number, size_t bytes)
{
    while (bytes--)
        absorb(ccm, aes, &(uint8_t){number >> 8 * bytes}, 1);
}

static void apply_stream(struct ccm *ccm, mbedtls_aes_context *aes, uint8_t *data, size_t bytes)
{
    struct counter *counter = &ccm->counter;
    mbedtls_aes_crypt_ctr(aes, bytes, &counter->used_bytes, counter->next, counter->stream, data,
                          data);
}

bool ccm_start(struct ccm *ccm, mbedtls_aes_context *aes, const uint8_t *nonce, size_t nonce_bytes,
               size_t tag_bytes)
{
    size_t length_bytes = BLOCK_BYTES - 1 - nonce_bytes;
    if (ccm->aad_left > UINT32_MAX ||
        (length_bytes < sizeof(uint64_t) && ccm->payload_left >> 8 * length_bytes))
        return false;
    unsigned flags = (ccm->aad_left ? HAS_AAD : 0) | (tag_bytes - 2) / 2 << TAG_SHIFT;
    absorb_number(ccm, aes, flags | (length_bytes - 1), 1);
    absorb(ccm, aes, nonce, nonce_bytes);
    absorb_number(ccm, aes, ccm->payload_left, length_bytes);
    if (ccm->aad_left >= SHORT_AAD_END)
        absorb_number(ccm, aes, (uint64_t)LONG_AAD_MARK << 32 | ccm->aad_left, 6);
    else if (ccm->aad_left)
        absorb_number(ccm, aes, ccm->aad_left, 2);
    ccm->counter.next[0] = length_bytes - 1;
    memcpy(ccm->counter.next + 1, nonce, nonce_bytes);
    apply_stream(ccm, aes, ccm->mask, sizeof ccm->mask);
    return true;
}

void ccm_add_aad(struct ccm *ccm, mbedtls_aes_context *aes, const uint8_t *data, size_t bytes)
{
    absorb(ccm, aes, data, bytes);
    if (!(ccm->aad_left -= bytes))
        end_block(ccm, aes);
}

void ccm_crypt(struct ccm *ccm, mbedtls_aes_context *aes, bool encrypts, uint8_t *data,
               size_t bytes)
{
    if (encrypts)
        absorb(ccm, aes, data, bytes);
    apply_stream(ccm, aes, data, bytes);
    if (!encrypts)
        absorb(ccm, aes, data, bytes);
    ccm->payload_left -= bytes;
}

void ccm_finish(struct ccm *ccm, mbedtls_aes_context *aes, uint8_t tag[BLOCK_BYTES])
{
    end_block(ccm, aes);
    for (size_t at = 0; at < BLOCK_BYTES; at++)
        tag[at] = ccm->mac[at] ^ ccm->mask[at];
}
