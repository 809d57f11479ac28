/* Counts the bits of the same words in three ways. */
#pragma once
#include "common.h"

OPAQUE static unsigned bits_by_shifting(uint32_t word)
{
    unsigned bits = 0;
    for (; word; word >>= 1)
        bits += word & 1;
    return bits;
}

OPAQUE static unsigned bits_by_nibbles(uint32_t word)
{
    static const uint8_t in_nibble[] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
    unsigned bits = 0;
    for (; word; word >>= 4)
        bits += in_nibble[word & 15];
    return bits;
}

OPAQUE static unsigned bits_by_halving(uint32_t word)
{
    static const uint32_t masks[] = {0x55555555, 0x33333333, 0x0f0f0f0f, 0x00ff00ff, 0x0000ffff};
    for (unsigned step = 0; step < sizeof masks / sizeof *masks; step++)
        word = (word & masks[step]) + (word >> (1U << step) & masks[step]);
    return word;
}

static uint64_t bitcount(uint32_t seed)
{
    uint32_t state = seed;
    uint64_t checksum = seed;
    for (unsigned i = 0; i < BITCOUNT_WORDS; i++) {
        uint32_t word = draw(&state) * 255;
        checksum = fold(checksum, bits_by_shifting(word));
        checksum = fold(checksum, bits_by_nibbles(word));
        checksum = fold(checksum, bits_by_halving(word));
    }
    return checksum;
}
