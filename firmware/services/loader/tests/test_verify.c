#include "services/loader/verify.h"

#include <sodium.h>
#include <string.h>

#include "abi/status.h"
#include "unit.h"

enum { PROGRAM_BYTES = 900, SETTINGS_BYTES = 100 };

static struct bh_image_header header;
static uint8_t body[PROGRAM_BYTES + SETTINGS_BYTES];
static uint8_t key[crypto_sign_PUBLICKEYBYTES], secret[crypto_sign_SECRETKEYBYTES];
static const uint64_t image_bytes = sizeof header + sizeof body;

static void make_key(void)
{
    uint8_t seed[crypto_sign_SEEDBYTES];
    random_fill(seed, sizeof seed);
    crypto_sign_seed_keypair(key, secret, seed);
}

static void sign(void)
{
    crypto_sign_detached(header.signature, NULL, (const uint8_t *)&header,
                         sizeof header - sizeof header.signature, secret);
}

static void make_image(void)
{
    make_key();
    random_fill(body, sizeof body);
    header = (struct bh_image_header){
        .magic = BH_IMAGE_MAGIC,
        .version = BH_IMAGE_VERSION,
        .signature_algorithm = BH_SIGNATURE_ED25519,
        .hash_algorithm = BH_HASH_BLAKE2B_256,
        .program_bytes = PROGRAM_BYTES,
        .settings_bytes = SETTINGS_BYTES,
        .name = "pilot",
        .partition = "safety",
    };
    crypto_generichash_blake2b(header.hash, sizeof header.hash, body, sizeof body, NULL, 0);
    sign();
}

TEST(a_genuine_image_passes)
{
    make_image();
    assert_int_equal(verify_header(&header, key, image_bytes), BH_OK);
    assert_int_equal(verify_body(&header, body, sizeof body), BH_OK);
}

TEST(the_signature_covers_every_byte_of_the_header)
{
    make_image();
    for (size_t at = 0; at < sizeof header; at++) {
        struct bh_image_header forged = header;
        ((uint8_t *)&forged)[at] ^= 1 << random_below(8);
        bool names_format = at < offsetof(struct bh_image_header, program_bytes);
        assert_int_equal(verify_header(&forged, key, image_bytes),
                         names_format ? BH_E_FORMAT : BH_E_SIGNATURE);
    }
}

TEST(another_partitions_key_is_refused)
{
    make_image();
    make_key();
    assert_int_equal(verify_header(&header, key, image_bytes), BH_E_SIGNATURE);
}

/* The zero key is a point of order 4, under which a naive check takes one forgery in four. */
TEST(nothing_passes_for_a_partition_without_a_key)
{
    make_image();
    memset(key, 0, sizeof key);
    memset(header.signature, 0, sizeof header.signature);
    for (unsigned attempt = 0; attempt < 64; attempt++) {
        header.hash[0]++;
        assert_int_equal(verify_header(&header, key, image_bytes), BH_E_SIGNATURE);
    }
}

TEST(an_authentic_header_on_an_image_of_another_size_is_refused)
{
    make_image();
    const uint64_t sizes[] = {0, image_bytes - 1, image_bytes + 1, image_bytes + UINT32_MAX + 1};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        assert_int_equal(verify_header(&header, key, sizes[i]), BH_E_SIZE);
}

TEST(signed_sizes_neither_wrap_nor_overflow_the_settings)
{
    make_image();
    header.program_bytes = UINT32_MAX;
    sign();
    assert_int_equal(verify_header(&header, key, sizeof header + SETTINGS_BYTES - 1), BH_E_SIZE);

    header.program_bytes = 0;
    for (uint32_t over = 0; over <= 1; over++) {
        header.settings_bytes = BH_SETTINGS_END - BH_SETTINGS_START + over;
        sign();
        assert_int_equal(verify_header(&header, key, sizeof header + header.settings_bytes),
                         over ? BH_E_SIZE : BH_OK);
    }
}

TEST(a_payload_counts_in_the_size_and_has_a_limit)
{
    make_image();
    for (uint32_t over = 0; over <= 1; over++) {
        header.payload_bytes = BH_MAX_PAYLOAD_BYTES + over;
        sign();
        assert_int_equal(verify_header(&header, key, image_bytes), BH_E_SIZE);
        assert_int_equal(verify_header(&header, key, image_bytes + header.payload_bytes),
                         over ? BH_E_SIZE : BH_OK);
    }
}

TEST(the_hash_covers_every_byte_of_the_body)
{
    make_image();
    for (size_t at = 0; at < sizeof body; at++) {
        body[at] ^= 1;
        assert_int_equal(verify_body(&header, body, sizeof body), BH_E_HASH);
        body[at] ^= 1;
    }
    header.hash[sizeof header.hash - 1] ^= 1;
    assert_int_equal(verify_body(&header, body, sizeof body), BH_E_HASH);
}

TEST(junk_behind_a_known_format_never_passes)
{
    make_image();
    for (unsigned round = 0; round < 300; round++) {
        size_t kept = offsetof(struct bh_image_header, program_bytes);
        random_fill((uint8_t *)&header + kept, sizeof header - kept);
        assert_int_equal(verify_header(&header, key, signed_bytes(&header)), BH_E_SIGNATURE);
    }
}
