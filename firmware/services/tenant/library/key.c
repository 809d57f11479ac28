#include "key.h"

#include <stdlib.h>
#include <string.h>

struct entry {
    uint32_t id, bytes;
};

enum { VALUE_BYTES = 8 };

static const uint32_t secret[] = {TEE_ATTR_SECRET_VALUE};
static const uint32_t rsa[] = {
    TEE_ATTR_RSA_MODULUS,   TEE_ATTR_RSA_PUBLIC_EXPONENT, TEE_ATTR_RSA_PRIVATE_EXPONENT,
    TEE_ATTR_RSA_PRIME1,    TEE_ATTR_RSA_PRIME2,          TEE_ATTR_RSA_EXPONENT1,
    TEE_ATTR_RSA_EXPONENT2, TEE_ATTR_RSA_COEFFICIENT,
};
static const uint32_t ecc[] = {TEE_ATTR_ECC_CURVE, TEE_ATTR_ECC_PUBLIC_VALUE_X,
                               TEE_ATTR_ECC_PUBLIC_VALUE_Y, TEE_ATTR_ECC_PRIVATE_VALUE};

static const struct key_type types[] = {
    {TEE_TYPE_GENERIC_SECRET, 8, 4096, 8, 1, 1, secret},
    {TEE_TYPE_AES, 128, 256, 64, 1, 1, secret},
    {TEE_TYPE_HMAC_MD5, 64, 512, 8, 1, 1, secret},
    {TEE_TYPE_HMAC_SHA1, 80, 512, 8, 1, 1, secret},
    {TEE_TYPE_HMAC_SHA224, 112, 512, 8, 1, 1, secret},
    {TEE_TYPE_HMAC_SHA256, 192, 1024, 8, 1, 1, secret},
    {TEE_TYPE_HMAC_SHA384, 256, 1024, 8, 1, 1, secret},
    {TEE_TYPE_HMAC_SHA512, 256, 1024, 8, 1, 1, secret},
    {TEE_TYPE_RSA_PUBLIC_KEY, 256, 4096, 8, 2, 2, rsa},
    {TEE_TYPE_RSA_KEYPAIR, 256, 4096, 8, 3, 8, rsa},
    {TEE_TYPE_ECDSA_PUBLIC_KEY, 0, 0, 0, 3, 3, ecc},
    {TEE_TYPE_ECDSA_KEYPAIR, 0, 0, 0, 4, 4, ecc},
    {TEE_TYPE_ECDH_PUBLIC_KEY, 0, 0, 0, 3, 3, ecc},
    {TEE_TYPE_ECDH_KEYPAIR, 0, 0, 0, 4, 4, ecc},
};

const struct key_type *key_type(uint32_t type)
{
    for (size_t index = 0; index < sizeof types / sizeof *types; index++)
        if (types[index].type == type)
            return &types[index];
    return NULL;
}

uint32_t curve_bits(uint32_t curve)
{
    static const uint16_t bits[] = {0, 192, 224, 256, 384, 521};
    return curve < sizeof bits / sizeof *bits ? bits[curve] : 0;
}

bool key_size_is_valid(uint32_t type, uint64_t bits)
{
    const struct key_type *known = key_type(type);
    if (known && known->step_bits)
        return bits >= known->least_bits && bits <= known->most_bits && !(bits % known->step_bits);
    for (uint32_t curve = TEE_ECC_CURVE_NIST_P192; known && curve_bits(curve); curve++)
        if (curve_bits(curve) == bits)
            return true;
    return false;
}

static size_t most_bytes(uint32_t max_bits, uint32_t id)
{
    return id & TEE_ATTR_FLAG_VALUE ? VALUE_BYTES : bytes_for(max_bits);
}

bool key_make(struct key *key, uint32_t type, uint32_t max_bits)
{
    const struct key_type *known = key_type(type);
    *key = (struct key){.type = type, .max_bits = max_bits, .usage = UINT32_MAX};
    for (size_t index = 0; index < known->count; index++)
        key->room += sizeof(struct entry) + most_bytes(max_bits, known->ids[index]);
    return (key->row = calloc(1, key->room));
}

void key_free(struct key *key)
{
    free(key->row);
    *key = (struct key){0};
}

void key_clear(struct key *key)
{
    if (key->bytes)
        memset(key->row, 0, key->bytes);
    key->bytes = key->bits = 0;
}

uint8_t *key_add(struct key *key, uint32_t id, size_t bytes)
{
    struct entry entry = {id, bytes};
    if (bytes > most_bytes(key->max_bits, id) || sizeof entry + bytes > key->room - key->bytes)
        return NULL;
    uint8_t *at = memcpy(key->row + key->bytes, &entry, sizeof entry);
    key->bytes += sizeof entry + bytes;
    return at + sizeof entry;
}

const uint8_t *key_find(const struct key *key, uint32_t id, size_t *bytes)
{
    struct entry entry;
    for (size_t at = 0; key->bytes - at >= sizeof entry; at += entry.bytes) {
        memcpy(&entry, key->row + at, sizeof entry);
        at += sizeof entry;
        if (entry.bytes > key->bytes - at)
            break;
        if (entry.id == id && (!(id & TEE_ATTR_FLAG_VALUE) || entry.bytes == VALUE_BYTES)) {
            *bytes = entry.bytes;
            return key->row + at;
        }
    }
    *bytes = 0;
    return NULL;
}

bool key_accepts(const struct key *to, const struct key *from)
{
    return (from->type == to->type || from->type == (to->type | KEY_PAIR_BIT)) &&
           from->bits <= to->max_bits;
}

void key_copy(struct key *to, const struct key *from)
{
    const struct key_type *known = key_type(to->type);
    key_clear(to);
    for (size_t index = 0; index < known->count; index++) {
        size_t bytes;
        const uint8_t *data = key_find(from, known->ids[index], &bytes);
        uint8_t *place = data ? key_add(to, known->ids[index], bytes) : NULL;
        if (place)
            memcpy(place, data, bytes);
    }
    to->bits = from->bits;
}
