/* Recursion: the towers of Hanoi. The seed chooses the pegs. */
#pragma once
#include "common.h"

/* NOLINTNEXTLINE(misc-no-recursion) */
OPAQUE static uint64_t hanoi_move(uint64_t checksum, unsigned discs, unsigned from, unsigned to)
{
    unsigned spare = 3 - from - to;
    if (discs > 1)
        checksum = hanoi_move(checksum, discs - 1, from, spare);
    checksum = fold(checksum, discs << 4 | from << 2 | to);
    return discs > 1 ? hanoi_move(checksum, discs - 1, spare, to) : checksum;
}

static uint64_t hanoi(uint32_t seed)
{
    return hanoi_move(seed, HANOI_DISCS, seed % 3, (seed % 3 + 2) % 3);
}
