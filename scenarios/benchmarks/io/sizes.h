/* How much work the I/O benchmarks do. The harness reads this too. */
#pragma once

enum {
    SAMPLES_A_TURN = 5, /* after one more, which warms up and is not timed */
    QUICK_CALLS = 128,  /* in a batch of null, read and write */
    SLOW_CALLS = 32,    /* of open, stat and fstat */
    FILES = 8,          /* made or removed */
    BLOCK_BYTES = 0x10000,
    QUEUE_DEPTH = 8,
    STREAM_MIB = 4, /* in a batch */
    NOTHING_STATUS = 42,
};
