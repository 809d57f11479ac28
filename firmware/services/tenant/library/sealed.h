/* The file in which Linux keeps one persistent object.
 *
 *   "BHSO" | version | nonce | encrypted: the id and sizes, the attributes, the data | tag
 *
 * The cipher is XChaCha20-Poly1305, whose nonce is long enough to be random. The keys are one TA's
 * in one tenant. The name is two keyed hashes: one that all of the TA's files share, and one of the
 * id. A file counts only under the name that its id gives. Numbers are little-endian. */
#pragma once
#include "key.h"

enum {
    SEALED_VERSION = 1,
    SEALED_KEY_BYTES = 32,
    SEALED_UUID_BYTES = 16,
    SEALED_NONCE_BYTES = 24,
    SEALED_PREFIX_DIGITS = 32,
    SEALED_NAME_DIGITS = 72,
    SEALED_MAX_DATA_BYTES = 128 << 10,
    SEALED_OVERHEAD_BYTES = 136,
    SEALED_MAX_BYTES = SEALED_OVERHEAD_BYTES + KEY_MAX_ROW_BYTES + SEALED_MAX_DATA_BYTES,
};

struct sealed_keys {
    uint8_t names[SEALED_KEY_BYTES], contents[SEALED_KEY_BYTES], nonces[SEALED_KEY_BYTES];
    char prefix[SEALED_PREFIX_DIGITS + 1];
};

struct object_id {
    uint32_t bytes;
    uint8_t data[TEE_OBJECT_ID_MAX_LEN];
};

struct record {
    struct object_id id;
    struct key key; /* of TEE_TYPE_DATA, if it has none */
    uint32_t data_bytes;
    uint8_t *data;
};

void sealed_derive(struct sealed_keys *keys, const uint8_t secret[SEALED_KEY_BYTES],
                   const uint8_t uuid[SEALED_UUID_BYTES]);

void sealed_name(char name[SEALED_NAME_DIGITS + 1], const struct sealed_keys *keys,
                 const struct object_id *id);

static inline size_t sealed_bytes(const struct record *record)
{
    return (size_t)SEALED_OVERHEAD_BYTES + record->key.bytes + record->data_bytes;
}

/* The nonce is a keyed hash of the salt and the contents. The keys outlast a boot, so the salt
 * alone would not do on a machine whose random numbers repeat. */
void sealed_make(uint8_t *file, const struct sealed_keys *keys, const struct record *record,
                 const uint8_t salt[SEALED_NONCE_BYTES]);

/* Decrypts the file where it lies, and points the record into it. Gives TEE_ERROR_CORRUPT_OBJECT,
 * or TEE_ERROR_STORAGE_NOT_AVAILABLE for another version, which a TA should not write over. */
TEE_Result sealed_open(struct record *record, const struct sealed_keys *keys, const char *name,
                       uint8_t *file, size_t bytes);
