/* AES, without and with authentication. ECB, CBC and GCM hold back what is less than a block. */
#include <sodium/utils.h>
#include <stdlib.h>
#include <string.h>

#include "crypto.h"

enum { GCM_LEAST_TAG_BITS = 96, CCM_LEAST_TAG_BITS = 32, MOST_TAG_BITS = 128 };

static enum scheme scheme_of(const struct crypto *crypto)
{
    return crypto->algorithm->scheme;
}

static bool encrypts(const struct crypto *crypto)
{
    return crypto->mode == TEE_MODE_ENCRYPT;
}

static bool start(struct crypto *crypto)
{
    size_t bytes;
    const uint8_t *key = key_find(&crypto->key, TEE_ATTR_SECRET_VALUE, &bytes);
    bool is_inverse = !encrypts(crypto) && (scheme_of(crypto) == ECB || scheme_of(crypto) == CBC);
    crypto_stop(crypto);
    int error = scheme_of(crypto) == GCM
                    ? mbedtls_gcm_setkey(&crypto->state.gcm, MBEDTLS_CIPHER_ID_AES, key, 8 * bytes)
                : is_inverse ? mbedtls_aes_setkey_dec(&crypto->state.aes, key, 8 * bytes)
                             : mbedtls_aes_setkey_enc(&crypto->state.aes, key, 8 * bytes);
    return crypto->is_started = !error;
}

static bool add_to_header(struct crypto *crypto, const uint8_t *data, size_t bytes)
{
    size_t *held_bytes = &crypto->state.progress.header_bytes;
    uint8_t *header = calloc(1, *held_bytes + bytes);
    if (!header)
        return false;
    if (*held_bytes)
        memcpy(header, crypto->state.header, *held_bytes);
    memcpy(header + *held_bytes, data, bytes);
    free(crypto->state.header);
    crypto->state.header = header;
    *held_bytes += bytes;
    return true;
}

void cipher_copy(struct crypto *to, const struct crypto *from)
{
    require_memory(start(to));
    if (from->state.header)
        require_memory(add_to_header(to, from->state.header, from->state.progress.header_bytes));
    mbedtls_cipher_context_t own = to->state.gcm.cipher_ctx;
    to->state.gcm = from->state.gcm;
    to->state.gcm.cipher_ctx = own;
    to->state.progress = from->state.progress;
}

static void begin_payload(struct crypto *crypto)
{
    const struct progress *progress = &crypto->state.progress;
    const uint8_t *header = crypto->state.header;
    if (header)
        mbedtls_gcm_starts(&crypto->state.gcm, encrypts(crypto), header, progress->nonce_bytes,
                           header + progress->nonce_bytes,
                           progress->header_bytes - progress->nonce_bytes);
    free(crypto->state.header);
    crypto->state.header = NULL;
    crypto->is_active = true;
}

static void transform(struct crypto *crypto, uint8_t *data, size_t bytes)
{
    _Static_assert(MBEDTLS_AES_ENCRYPT == true && MBEDTLS_GCM_ENCRYPT == true, "see `encrypts`");
    mbedtls_aes_context *aes = &crypto->state.aes;
    struct counter *counter = &crypto->state.progress.counter;
    switch (scheme_of(crypto)) {
    case ECB:
        for (size_t at = 0; at < bytes; at += BLOCK_BYTES)
            mbedtls_aes_crypt_ecb(aes, encrypts(crypto), data + at, data + at);
        break;
    case CBC:
        mbedtls_aes_crypt_cbc(aes, encrypts(crypto), bytes, counter->next, data, data);
        break;
    case CTR:
        mbedtls_aes_crypt_ctr(aes, bytes, &counter->used_bytes, counter->next, counter->stream,
                              data, data);
        break;
    case GCM:
        require(!mbedtls_gcm_update(&crypto->state.gcm, bytes, data, data),
                "passed more than GCM allows");
        break;
    default:
        ccm_crypt(&crypto->state.progress.ccm, aes, encrypts(crypto), data, bytes);
    }
}

/* One call's share of a message. */
struct part {
    const uint8_t *in;
    uint8_t *out; /* NULL if there is too little room */
    size_t in_bytes, out_bytes;
};

static struct part part_at(const struct crypto *crypto, const uint64_t x[8], bool is_last)
{
    const struct progress *progress = &crypto->state.progress;
    enum scheme scheme = scheme_of(crypto);
    struct part part = {readable(x[3], x[4]), NULL, x[4], progress->held_bytes + x[4]};
    if (scheme == CCM && (is_last || x[4])) {
        require(!progress->ccm.aad_left, "passed less AAD than it announced");
        require(is_last ? x[4] == progress->ccm.payload_left : x[4] <= progress->ccm.payload_left,
                "passed another length of payload than it announced");
    }
    if (scheme == ECB || scheme == CBC)
        require(!is_last || !(part.out_bytes % BLOCK_BYTES), "ended a message within a block");
    if (!is_last && scheme != CTR && scheme != CCM)
        part.out_bytes -= part.out_bytes % BLOCK_BYTES;
    struct output output = output_at(x + 1);
    part.out = output_claim(&output, part.out_bytes);
    return part;
}

/* The input is first moved to where it will end up, so the two may overlap in any way. */
static void feed(struct crypto *crypto, const struct part *part)
{
    struct progress *progress = &crypto->state.progress;
    begin_payload(crypto);
    if (!part->out_bytes) {
        memcpy(progress->held + progress->held_bytes, part->in, part->in_bytes);
        progress->held_bytes += part->in_bytes;
        return;
    }
    size_t used_bytes = part->out_bytes - progress->held_bytes;
    uint8_t rest[BLOCK_BYTES] = {0};
    memcpy(rest, part->in + used_bytes, part->in_bytes - used_bytes);
    memmove(part->out + progress->held_bytes, part->in, used_bytes);
    memcpy(part->out, progress->held, progress->held_bytes);
    memcpy(progress->held, rest, sizeof rest);
    progress->held_bytes = part->in_bytes - used_bytes;
    transform(crypto, part->out, part->out_bytes);
}

static TEE_Result update(struct crypto *crypto, const uint64_t x[8])
{
    struct part part = part_at(crypto, x, false);
    if (part.out && part.in_bytes)
        feed(crypto, &part);
    return part.out ? TEE_SUCCESS : TEE_ERROR_SHORT_BUFFER;
}

TEE_Result on_cipher_init(const uint64_t x[8])
{
    struct crypto *crypto = crypto_with_key(x[0], TEE_OPERATION_CIPHER);
    require_memory(start(crypto));
    if (scheme_of(crypto) != ECB) {
        require(x[2] == BLOCK_BYTES, "passed an IV that is not one block long");
        memcpy(crypto->state.progress.counter.next, readable(x[1], x[2]), BLOCK_BYTES);
    }
    crypto->is_active = true;
    return TEE_SUCCESS;
}

TEE_Result on_cipher_update(const uint64_t x[8])
{
    return update(crypto_started(x[0], TEE_OPERATION_CIPHER), x);
}

TEE_Result on_cipher_final(const uint64_t x[8])
{
    struct crypto *crypto = crypto_started(x[0], TEE_OPERATION_CIPHER);
    struct part part = part_at(crypto, x, true);
    if (!part.out)
        return TEE_ERROR_SHORT_BUFFER;
    feed(crypto, &part);
    crypto_stop(crypto);
    return TEE_SUCCESS;
}

TEE_Result on_ae_init(const uint64_t x[8])
{
    struct crypto *crypto = crypto_with_key(x[0], TEE_OPERATION_AE);
    struct progress *progress = &crypto->state.progress;
    const uint8_t *nonce = readable(x[1], x[2]);
    bool is_gcm = scheme_of(crypto) == GCM;
    uint64_t tag_bits = x[3], least_bits = is_gcm ? GCM_LEAST_TAG_BITS : CCM_LEAST_TAG_BITS;
    if (tag_bits < least_bits || tag_bits > MOST_TAG_BITS || tag_bits % (is_gcm ? 8 : 16))
        return TEE_ERROR_NOT_SUPPORTED;
    require(is_gcm ? x[2] : x[2] >= CCM_LEAST_NONCE_BYTES && x[2] <= CCM_MOST_NONCE_BYTES,
            "passed a nonce of a length that the mode does not have");
    if (!start(crypto) || (is_gcm && !add_to_header(crypto, nonce, x[2]))) {
        crypto_stop(crypto);
        return TEE_ERROR_OUT_OF_MEMORY;
    }
    progress->nonce_bytes = x[2];
    progress->tag_bytes = tag_bits / 8;
    progress->ccm = (struct ccm){.aad_left = x[4], .payload_left = x[5]};
    require(is_gcm || ccm_start(&progress->ccm, &crypto->state.aes, nonce, x[2], tag_bits / 8),
            "announced more than CCM can take with that nonce");
    return TEE_SUCCESS;
}

TEE_Result on_ae_aad(const uint64_t x[8])
{
    struct crypto *crypto = crypto_started(x[0], TEE_OPERATION_AE);
    struct ccm *ccm = &crypto->state.progress.ccm;
    const uint8_t *data = readable(x[1], x[2]);
    require(!crypto->is_active, "passed AAD after some of the payload");
    if (scheme_of(crypto) == GCM) {
        require_memory(add_to_header(crypto, data, x[2]));
    } else {
        require(x[2] <= ccm->aad_left, "passed more AAD than it announced");
        ccm_add_aad(ccm, &crypto->state.aes, data, x[2]);
    }
    return TEE_SUCCESS;
}

TEE_Result on_ae_update(const uint64_t x[8])
{
    return update(crypto_started(x[0], TEE_OPERATION_AE), x);
}

static struct crypto *ae_in_mode(uint64_t number, uint32_t mode)
{
    struct crypto *crypto = crypto_started(number, TEE_OPERATION_AE);
    require(crypto->mode == mode, "passed an operation of another mode");
    return crypto;
}

static void finish(struct crypto *crypto, const struct part *part, uint8_t tag[BLOCK_BYTES])
{
    feed(crypto, part);
    if (scheme_of(crypto) == GCM)
        mbedtls_gcm_finish(&crypto->state.gcm, tag, BLOCK_BYTES);
    else
        ccm_finish(&crypto->state.progress.ccm, &crypto->state.aes, tag);
    crypto_stop(crypto);
}

TEE_Result on_ae_encrypt_final(const uint64_t x[8])
{
    struct crypto *crypto = ae_in_mode(x[0], TEE_MODE_ENCRYPT);
    size_t tag_bytes = crypto->state.progress.tag_bytes;
    struct output output = output_at(x + 5);
    struct part part = part_at(crypto, x, true);
    uint8_t *to = output_claim(&output, tag_bytes), tag[BLOCK_BYTES];
    if (!part.out || !to)
        return TEE_ERROR_SHORT_BUFFER;
    finish(crypto, &part, tag);
    memcpy(to, tag, tag_bytes);
    return TEE_SUCCESS;
}

TEE_Result on_ae_decrypt_final(const uint64_t x[8])
{
    struct crypto *crypto = ae_in_mode(x[0], TEE_MODE_DECRYPT);
    size_t tag_bytes = crypto->state.progress.tag_bytes;
    uint8_t given[BLOCK_BYTES] = {0}, tag[BLOCK_BYTES];
    memcpy(given, readable(x[5], x[6]), x[6] < BLOCK_BYTES ? x[6] : BLOCK_BYTES);
    struct part part = part_at(crypto, x, true);
    if (!part.out)
        return TEE_ERROR_SHORT_BUFFER;
    finish(crypto, &part, tag);
    if (x[6] == tag_bytes && sodium_memcmp(tag, given, tag_bytes) == 0)
        return TEE_SUCCESS;
    memset(part.out, 0, part.out_bytes);
    return TEE_ERROR_MAC_INVALID;
}
