#include <sodium/crypto_aead_xchacha20poly1305.h>
#include <stdlib.h>
#include <string.h>

#include "services/tenant/library/sealed.h"
#include "unit.h"

enum { OUTER_BYTES = 32, NONCE_START = 8, TAG_BYTES = 16, SIZES_START = 68 };

struct sample {
    uint8_t secret[SEALED_KEY_BYTES], uuid[SEALED_UUID_BYTES], data[300];
    struct sealed_keys keys;
    struct record record;
    char name[SEALED_NAME_DIGITS + 1];
    uint8_t file[4096];
    size_t bytes;
};

static void draw_key(struct key *key)
{
    static const uint32_t types[] = {TEE_TYPE_AES, TEE_TYPE_RSA_KEYPAIR, TEE_TYPE_ECDSA_KEYPAIR};
    assert_true(key_make(key, types[random_below(3)], 256));
    const struct key_type *type = key_type(key->type);
    for (size_t index = 0; index < type->count; index++) {
        size_t bytes = type->ids[index] & TEE_ATTR_FLAG_VALUE ? 8 : 1 + random_below(32);
        random_fill(key_add(key, type->ids[index], bytes), bytes);
    }
    key->bits = 256;
}

static void draw(struct sample *sample)
{
    uint8_t nonce[SEALED_NONCE_BYTES];
    struct record *record = &sample->record;
    random_fill(sample, offsetof(struct sample, keys));
    random_fill(nonce, sizeof nonce);
    *record = (struct record){.key.type = TEE_TYPE_DATA, .data = sample->data};
    record->id.bytes = random_below(TEE_OBJECT_ID_MAX_LEN + 1);
    random_fill(record->id.data, record->id.bytes);
    if (random_below(2))
        draw_key(&record->key);
    record->key.usage = random_word();
    record->data_bytes = random_below(4) ? random_below(sizeof sample->data) : 0;
    sealed_derive(&sample->keys, sample->secret, sample->uuid);
    sealed_name(sample->name, &sample->keys, &record->id);
    sealed_make(sample->file, &sample->keys, record, nonce);
    sample->bytes = sealed_bytes(record);
}

/* In memory of just that size, so that the sanitizer sees any step beyond. What it accepts is then
 * used as the OS would. */
static TEE_Result open_copy(const struct sample *sample, bool is_unchanged)
{
    uint8_t *file = memcpy(malloc(sample->bytes), sample->file, sample->bytes);
    const struct record *made = &sample->record;
    struct record found;
    TEE_Result result = sealed_open(&found, &sample->keys, sample->name, file, sample->bytes);
    if (!result) {
        assert_ptr_equal(found.data + found.data_bytes + TAG_BYTES, file + sample->bytes);
        assert_int_equal(found.id.bytes, made->id.bytes);
        assert_true(!memcmp(found.id.data, made->id.data, made->id.bytes));
    }
    if (!result && found.key.type != TEE_TYPE_DATA) {
        struct key copy;
        assert_true(key_make(&copy, found.key.type, found.key.bits));
        key_copy(&copy, &found.key);
        assert_true(!is_unchanged || (copy.bytes == made->key.bytes &&
                                      !memcmp(copy.row, made->key.row, copy.bytes)));
        key_free(&copy);
    }
    if (!result && is_unchanged) {
        assert_true(found.key.type == made->key.type && found.key.usage == made->key.usage);
        assert_int_equal(found.data_bytes, made->data_bytes);
        assert_true(!memcmp(found.data, made->data, made->data_bytes));
    }
    free(file);
    return result;
}

TEST(what_is_sealed_opens_as_it_was)
{
    for (int round = 0; round < 500; round++) {
        struct sample sample;
        draw(&sample);
        assert_int_equal(strspn(sample.name, "0123456789abcdef"), SEALED_NAME_DIGITS);
        assert_int_equal(open_copy(&sample, true), TEE_SUCCESS);
        key_free(&sample.record.key);
    }
}

TEST(no_other_bit_and_no_other_length_is_accepted)
{
    for (int round = 0; round < 12; round++) {
        struct sample sample;
        draw(&sample);
        size_t bytes = sample.bytes;
        for (size_t at = 0; at < bytes; at++) {
            uint8_t bit = 1 << random_below(8);
            sample.file[at] ^= bit;
            assert_int_equal(open_copy(&sample, false), at / 4 == 1
                                                            ? TEE_ERROR_STORAGE_NOT_AVAILABLE
                                                            : TEE_ERROR_CORRUPT_OBJECT);
            sample.file[at] ^= bit;
        }
        random_fill(sample.file + bytes, 32);
        for (sample.bytes = 1; sample.bytes < bytes + 32; sample.bytes++)
            assert_int_equal(open_copy(&sample, true),
                             sample.bytes == bytes ? 0 : TEE_ERROR_CORRUPT_OBJECT);
        key_free(&sample.record.key);
    }
}

TEST(another_secret_uuid_or_id_gives_another_name_and_opens_nothing)
{
    for (int round = 0; round < 300; round++) {
        struct sample sample;
        draw(&sample);
        struct sample other = sample;
        struct object_id *id = &other.record.id;
        if (round % 3 == 0)
            other.secret[random_below(SEALED_KEY_BYTES)] ^= 1;
        else if (round % 3 == 1)
            other.uuid[random_below(SEALED_UUID_BYTES)] ^= 1;
        else
            id->bytes = id->bytes ? id->bytes - 1 : 1;
        sealed_derive(&other.keys, other.secret, other.uuid);
        sealed_name(other.name, &other.keys, id);
        assert_int_equal(!strncmp(other.name, sample.name, SEALED_PREFIX_DIGITS), round % 3 == 2);
        assert_string_not_equal(other.name + SEALED_PREFIX_DIGITS,
                                sample.name + SEALED_PREFIX_DIGITS);
        assert_int_equal(open_copy(&other, false), TEE_ERROR_CORRUPT_OBJECT);
        key_free(&sample.record.key);
    }
}

/* As one could who had the key. */
static void forge(struct sample *sample)
{
    uint8_t *file = sample->file, *body = file + OUTER_BYTES;
    size_t bytes = sample->bytes - OUTER_BYTES - TAG_BYTES;
    assert_int_equal(crypto_aead_xchacha20poly1305_ietf_decrypt_detached(
                         body, NULL, body, bytes, body + bytes, file, OUTER_BYTES,
                         file + NONCE_START, sample->keys.contents),
                     0);
    size_t at = random_below(8) ? SIZES_START + random_below(bytes - SIZES_START - 3) : 0;
    uint32_t word;
    at = random_below(2) ? SIZES_START + 4 * random_below(5) : at;
    memcpy(&word, body + at, sizeof word);
    word = random_below(2) ? word + random_below(9) - 4 : random_word() >> random_below(64);
    memcpy(body + at, &word, sizeof word);
    crypto_aead_xchacha20poly1305_ietf_encrypt_detached(body, body + bytes, NULL, body, bytes, file,
                                                        OUTER_BYTES, NULL, file + NONCE_START,
                                                        sample->keys.contents);
}

TEST(a_malformed_file_with_a_good_tag_is_refused_or_stays_in_bounds)
{
    unsigned accepted = 0;
    for (int round = 0; round < 10000; round++) {
        struct sample sample;
        draw(&sample);
        for (uint64_t count = 1 + random_below(2); count; count--)
            forge(&sample);
        accepted += !open_copy(&sample, false);
        key_free(&sample.record.key);
    }
    assert_in_range(accepted, 2000, 8000);
}

TEST(a_salt_that_repeats_gives_other_contents_another_nonce)
{
    static const uint8_t salt[SEALED_NONCE_BYTES];
    for (int round = 0; round < 200; round++) {
        struct sample sample;
        uint8_t other[sizeof sample.file];
        draw(&sample);
        sample.record.data_bytes = sizeof sample.data;
        sealed_make(sample.file, &sample.keys, &sample.record, salt);
        if (round % 2)
            sample
                .data[round % 4 == 1 ? sizeof sample.data - 1 : random_below(sizeof sample.data)] ^=
                1;
        else
            sample.record.key.usage ^= 1;
        sealed_make(other, &sample.keys, &sample.record, salt);
        assert_memory_not_equal(sample.file + NONCE_START, other + NONCE_START, sizeof salt);
        key_free(&sample.record.key);
    }
}
