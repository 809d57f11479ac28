#include "sealed.h"

#include <sodium/crypto_aead_xchacha20poly1305.h>
#include <sodium/crypto_generichash_blake2b.h>
#include <string.h>

enum { MAGIC = 0x4f534842, TAG_BYTES = crypto_aead_xchacha20poly1305_ietf_ABYTES };

struct outer {
    uint32_t magic, version;
    uint8_t nonce[SEALED_NONCE_BYTES];
};

struct inner {
    struct object_id id;
    uint32_t type, bits, usage, row_bytes, data_bytes;
};

_Static_assert(sizeof(struct outer) + sizeof(struct inner) + TAG_BYTES == SEALED_OVERHEAD_BYTES,
               "that is all but the attributes and the data");

/* The first byte keeps the uses of one key apart. */
static void hash(uint8_t *out, size_t out_bytes, const uint8_t key[SEALED_KEY_BYTES], char use,
                 const uint8_t *data, size_t bytes)
{
    uint8_t text[1 + TEE_OBJECT_ID_MAX_LEN] = {(uint8_t)use};
    memcpy(text + 1, data, bytes);
    crypto_generichash_blake2b(out, out_bytes, text, 1 + bytes, key, SEALED_KEY_BYTES);
}

static void hash_to_digits(char *out, size_t digits, const uint8_t key[SEALED_KEY_BYTES], char use,
                           const uint8_t *data, size_t bytes)
{
    uint8_t raw[SEALED_NAME_DIGITS / 2];
    hash(raw, digits / 2, key, use, data, bytes);
    for (size_t index = 0; index < digits; index++)
        out[index] = "0123456789abcdef"[raw[index / 2] >> (index % 2 ? 0 : 4) & 0xf];
    out[digits] = '\0';
}

void sealed_derive(struct sealed_keys *keys, const uint8_t secret[SEALED_KEY_BYTES],
                   const uint8_t uuid[SEALED_UUID_BYTES])
{
    hash(keys->names, sizeof keys->names, secret, 'n', uuid, SEALED_UUID_BYTES);
    hash(keys->contents, sizeof keys->contents, secret, 'c', uuid, SEALED_UUID_BYTES);
    hash(keys->nonces, sizeof keys->nonces, secret, 'o', uuid, SEALED_UUID_BYTES);
    hash_to_digits(keys->prefix, SEALED_PREFIX_DIGITS, secret, 'p', uuid, SEALED_UUID_BYTES);
}

void sealed_name(char name[SEALED_NAME_DIGITS + 1], const struct sealed_keys *keys,
                 const struct object_id *id)
{
    memcpy(name, keys->prefix, SEALED_PREFIX_DIGITS);
    hash_to_digits(name + SEALED_PREFIX_DIGITS, SEALED_NAME_DIGITS - SEALED_PREFIX_DIGITS,
                   keys->names, 'i', id->data, id->bytes);
}

void sealed_make(uint8_t *file, const struct sealed_keys *keys, const struct record *record,
                 const uint8_t salt[SEALED_NONCE_BYTES])
{
    const struct key *key = &record->key;
    struct outer outer = {MAGIC, SEALED_VERSION, {0}};
    struct inner inner = {record->id, key->type,  key->bits,
                          key->usage, key->bytes, record->data_bytes};
    memcpy(outer.nonce, salt, sizeof outer.nonce);
    memcpy(file, &outer, sizeof outer);
    uint8_t *body = memcpy(file + sizeof outer, &inner, sizeof inner);
    if (key->bytes)
        memcpy(body + sizeof inner, key->row, key->bytes);
    if (record->data_bytes)
        memcpy(body + sizeof inner + key->bytes, record->data, record->data_bytes);
    size_t body_bytes = sealed_bytes(record) - sizeof outer - TAG_BYTES;
    crypto_generichash_blake2b(outer.nonce, sizeof outer.nonce, file, sizeof outer + body_bytes,
                               keys->nonces, sizeof keys->nonces);
    memcpy(file, &outer, sizeof outer);
    crypto_aead_xchacha20poly1305_ietf_encrypt_detached(body, body + body_bytes, NULL, body,
                                                        body_bytes, file, sizeof outer, NULL,
                                                        outer.nonce, keys->contents);
}

/* A tag says who made a file, not that it is well formed. */
static bool is_sound(const struct inner *inner, size_t bytes)
{
    bool has_sound_key = inner->type == TEE_TYPE_DATA ? !inner->bits && !inner->row_bytes
                                                      : key_size_is_valid(inner->type, inner->bits);
    return has_sound_key && inner->id.bytes <= TEE_OBJECT_ID_MAX_LEN &&
           inner->row_bytes <= KEY_MAX_ROW_BYTES && inner->data_bytes <= SEALED_MAX_DATA_BYTES &&
           SEALED_OVERHEAD_BYTES + inner->row_bytes + inner->data_bytes == bytes;
}

TEE_Result sealed_open(struct record *record, const struct sealed_keys *keys, const char *name,
                       uint8_t *file, size_t bytes)
{
    struct outer outer;
    struct inner inner;
    if (bytes < sizeof outer)
        return TEE_ERROR_CORRUPT_OBJECT;
    memcpy(&outer, file, sizeof outer);
    if (outer.magic == MAGIC && outer.version != SEALED_VERSION)
        return TEE_ERROR_STORAGE_NOT_AVAILABLE;
    if (outer.magic != MAGIC || bytes < SEALED_OVERHEAD_BYTES)
        return TEE_ERROR_CORRUPT_OBJECT;
    uint8_t *body = file + sizeof outer;
    size_t body_bytes = bytes - sizeof outer - TAG_BYTES;
    if (crypto_aead_xchacha20poly1305_ietf_decrypt_detached(body, NULL, body, body_bytes,
                                                            body + body_bytes, file, sizeof outer,
                                                            outer.nonce, keys->contents))
        return TEE_ERROR_CORRUPT_OBJECT;
    memcpy(&inner, body, sizeof inner);
    if (!is_sound(&inner, bytes))
        return TEE_ERROR_CORRUPT_OBJECT;
    char true_name[SEALED_NAME_DIGITS + 1];
    sealed_name(true_name, keys, &inner.id);
    if (strcmp(name, true_name) != 0)
        return TEE_ERROR_CORRUPT_OBJECT;
    uint8_t *row = body + sizeof inner;
    *record = (struct record){
        .id = inner.id,
        .key = {.type = inner.type,
                .max_bits = inner.bits,
                .usage = inner.usage,
                .bits = inner.bits,
                .bytes = inner.row_bytes,
                .room = inner.row_bytes,
                .row = row},
        .data_bytes = inner.data_bytes,
        .data = row + inner.row_bytes,
    };
    return TEE_SUCCESS;
}
