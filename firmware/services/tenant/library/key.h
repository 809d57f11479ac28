/* A key's type, sizes and attributes. The attributes lie in a row, each after its id and size, so
 * that a key is copied and stored as bytes. All their room is taken when the key is made. */
#pragma once
#include "lib/tee/include/tee_api_types.h"

enum { KEY_PAIR_BIT = 0x01000000, KEY_MAX_ROW_BYTES = 8192 };

struct key {
    uint32_t type, max_bits, usage;
    uint32_t bits; /* 0 until it has attributes */
    uint32_t bytes, room;
    uint8_t *row;
};

struct key_type {
    uint32_t type;
    uint16_t least_bits, most_bits, step_bits; /* with no step, the curves' sizes */
    uint8_t needed, count;                     /* the rest come all together, or not at all */
    const uint32_t *ids;
};

/* NULL if it is not supported. */
const struct key_type *key_type(uint32_t type);

bool key_size_is_valid(uint32_t type, uint64_t bits);

/* 0 for a curve that is not supported. */
uint32_t curve_bits(uint32_t curve);

static inline size_t bytes_for(size_t bits)
{
    return (bits + 7) / 8;
}

/* Of a valid size. False if there is no memory. */
bool key_make(struct key *key, uint32_t type, uint32_t max_bits);
void key_free(struct key *key);
void key_clear(struct key *key);

/* Returns where the attribute's bytes go, or NULL if they are too many for the key. */
uint8_t *key_add(struct key *key, uint32_t id, size_t bytes);

/* NULL, and no bytes, if it has none. */
const uint8_t *key_find(const struct key *key, uint32_t id, size_t *bytes);

/* Whether `to` can be given the attributes of `from`, or its public half. */
bool key_accepts(const struct key *to, const struct key *from);
void key_copy(struct key *to, const struct key *from);
