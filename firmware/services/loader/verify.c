#include "verify.h"

#include <sodium/crypto_generichash_blake2b.h>
#include <sodium/crypto_sign_ed25519.h>
#include <stddef.h>
#include <string.h>

#include "abi/status.h"

int verify_header(const struct bh_image_header *header, const uint8_t key[BH_KEY_BYTES],
                  uint64_t offered_bytes)
{
    if (header->magic != BH_IMAGE_MAGIC || header->version != BH_IMAGE_VERSION ||
        header->signature_algorithm != BH_SIGNATURE_ED25519 ||
        header->hash_algorithm != BH_HASH_BLAKE2B_256)
        return BH_E_FORMAT;
    if (crypto_sign_ed25519_verify_detached(header->signature, (const uint8_t *)header,
                                            offsetof(struct bh_image_header, signature), key) != 0)
        return BH_E_SIGNATURE;
    if (offered_bytes != signed_bytes(header))
        return BH_E_SIZE;
    if (header->payload_bytes > BH_MAX_PAYLOAD_BYTES)
        return BH_E_SIZE;
    return header->settings_bytes <= BH_SETTINGS_END - BH_SETTINGS_START ? BH_OK : BH_E_SIZE;
}

int verify_body(const struct bh_image_header *header, const uint8_t *body, uint64_t bytes)
{
    uint8_t hash[sizeof header->hash];
    crypto_generichash_blake2b(hash, sizeof hash, body, bytes, NULL, 0);
    return memcmp(hash, header->hash, sizeof hash) == 0 ? BH_OK : BH_E_HASH;
}
