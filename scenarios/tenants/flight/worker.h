/* One TA that many developers sign, each with its own number added to the first word of the UUID.
 */
#pragma once

#define WORKER_UUID                                                                                \
    {                                                                                              \
        0xf1160000, 0x0b5e, 0x4c1d,                                                                \
        {                                                                                          \
            0x8a, 0x77, 0x21, 0x9e, 0x40, 0xd3, 0x6b, 0x00                                         \
        }                                                                                          \
    }

enum worker_command {
    /* In and out: a block, which it reverses. It hashes the block onto a chain, and logs that. */
    WORKER_ROUND,
    /* In: a period in microseconds, and how many. Out: the least and the most microseconds that it
     * ran in any of them. */
    WORKER_SPIN,
};

enum { WORKER_BLOCK_BYTES = 2048 };
