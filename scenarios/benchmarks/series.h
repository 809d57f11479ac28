/* What the harness and the programs of start/, messages/, fan-out/ and tenants/ agree on. The
 * settings of the program that Linux gives its orders to are an array of `struct series`. */
#pragma once
#include <stdint.h>

enum {
    FIRST_SERIES = 32,   /* the number of the first in that array, in orders and in notes' tags */
    NOTE_BEGAN = 0x1000, /* plus that number: just before a sample */
    MOST_PIECES = 16,
};

enum way {
    WAY_TO_ITSELF,  /* the sender receives its own messages */
    WAY_ONE,        /* until the receiver has read the last byte */
    WAY_AND_BACK,   /* until its empty reply has come */
    WAY_TO_POLLERS, /* the publisher's call alone */
    WAY_TO_SLEEPERS,
};

struct series {
    char name[32]; /* of a topic or a program */
    uint32_t samples;
    uint32_t way;
    uint32_t size;  /* of one message or image, in bytes */
    uint32_t count; /* of messages in a sample, or of subscribers */
};
