/* System calls that the proxy makes as they are, each described by the shape of its arguments.
 *
 * Linux sees only what the shape names: no register beyond it, and no address of the enclave's. */
#pragma once
#include "lib/posix/files/request.h"

enum argument_kind {
    ARGUMENT_NONE,
    ARGUMENT_INT,
    ARGUMENT_LONG,
    ARGUMENT_FILE,
    ARGUMENT_FOLDER, /* or AT_FDCWD */
    /* A null pointer stays one. */
    ARGUMENT_PATH,
    ARGUMENT_TEXT,
    ARGUMENT_IN,
    ARGUMENT_OUT,
    ARGUMENT_IN_OUT,
    ARGUMENT_OFFSET, /* which moves on by the result */
    /* The next argument is the size. */
    ARGUMENT_IN_SIZED,
    ARGUMENT_OUT_SIZED, /* the result says how much was filled, or with size 0 how much would be */
};

struct argument {
    uint8_t kind;
    uint16_t bytes;
};

struct shape {
    struct argument arguments[6];
    enum bh_io_expect expect;
    enum patience patience;
    int64_t most;   /* for BH_IO_COUNT */
    check *is_true; /* of what comes out */
};

/* clang-format off */
#define INT {ARGUMENT_INT, 0}
#define LONG {ARGUMENT_LONG, 0}
#define FD {ARGUMENT_FILE, 0}
#define FOLDER {ARGUMENT_FOLDER, 0}
#define PATH {ARGUMENT_PATH, 0}
#define TEXT {ARGUMENT_TEXT, 0}
#define IN(bytes) {ARGUMENT_IN, bytes}
#define OUT(bytes) {ARGUMENT_OUT, bytes}
#define IN_OUT(bytes) {ARGUMENT_IN_OUT, bytes}
#define OFFSET {ARGUMENT_OFFSET, sizeof(int64_t)}
#define IN_SIZED {ARGUMENT_IN_SIZED, 0}, LONG
#define OUT_SIZED {ARGUMENT_OUT_SIZED, 0}, LONG
/* clang-format on */

#define SHAPE(...) (&(const struct shape){.arguments = __VA_ARGS__})

/* A descriptor in the result is still the proxy's. */
long forward(long number, const struct shape *shape, const uint64_t arguments[6]);

/* NULL unless the call needs no more than that. */
const struct shape *plain_shape(long number);

/* Opens like openat, and gives the proxy's descriptor. `is_random` may be NULL. */
long forward_open(const uint64_t arguments[6], bool *is_random);
