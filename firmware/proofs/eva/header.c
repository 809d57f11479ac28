/* The checks of an image, for any header, key and offered size, whatever the cryptography says. */
#include "services/loader/verify.h"

#include <sodium/crypto_generichash_blake2b.h>
#include <sodium/crypto_sign_ed25519.h>
#include <stdbool.h>
#include <stddef.h>

#include "abi/status.h"
#include "prelude.h"

enum { BODY_BYTES = 1 << 20 };

static struct bh_image_header header;
static uint8_t key[BH_KEY_BYTES], body[BODY_BYTES];
static bool vouched;

int crypto_sign_ed25519_verify_detached(const unsigned char *signature,
                                        const unsigned char *message, unsigned long long bytes,
                                        const unsigned char *public_key)
{
    //@ assert \valid_read(signature + (0 .. 63)) && \valid_read(public_key + (0 .. 31));
    //@ assert all_else_is_signed: message == (uint8_t *)&header && bytes + 64 == sizeof(header);
    //@ assert by_the_given_key: signature == &header.signature[0] && public_key == &key[0];
    if (any_word())
        return -1;
    vouched = true;
    return 0;
}

int crypto_generichash_blake2b(unsigned char *hash, size_t hash_bytes, const unsigned char *data,
                               unsigned long long bytes, const unsigned char *secret,
                               size_t secret_bytes)
{
    //@ assert \valid_read(data + (0 .. bytes - 1));
    make_unknown(hash, hash_bytes);
    return 0;
}

int main(void)
{
    make_unknown(&header, sizeof header);
    make_unknown(key, sizeof key);
    make_unknown(body, sizeof body);
    allow_turns(0);
    if (verify_header(&header, key, any_word()) != BH_OK)
        return 0;
    //@ assert only_a_signed_header_passes: vouched;
    //@ assert settings_fit: header.settings_bytes <= BH_SETTINGS_END - BH_SETTINGS_START;
    //@ assert payload_fits: header.payload_bytes <= BH_MAX_PAYLOAD_BYTES;
    return verify_body(&header, body, any_word() % (BODY_BYTES + 1));
}
