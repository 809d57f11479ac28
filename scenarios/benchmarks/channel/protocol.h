/* What the harness and the channel's benchmarks agree on. */
#pragma once
#include <stdint.h>

enum kind {
    /* `timed` takes these samples. */
    KIND_WRITE,
    KIND_READ,
    KIND_ECHO,
    KIND_COMPUTE,
    KIND_OWN_GETPPID,
    KIND_OWN_READ,
    /* It does these until it is ended, while `bystander` takes the samples. */
    KIND_BUSY,
    KIND_PERIODIC,
    /* `bystander` takes these. */
    KIND_START,
    KIND_GETPPID,
    KIND_OPEN,
    KIND_FILE_READ,
    KIND_FILE_WRITE,
    KIND_FORK,
    KIND_WORK,
};

enum {
    TRIES = 3, /* of which a short sample is the least, as no two of them meet an interrupt */
    COMPUTE_STEPS = 1000000,
    NOTE_TRAFFIC = 0x2000,  /* plus the series: the peer has had messages from a client beside it */
    NOTE_COMPUTED = 0x3000, /* plus the series: where its steps have led from 0 */
};

/* From the client, and shorter than any timed message. A series ends with a `count` of 0. */
struct order {
    uint32_t number, kind, bytes, count;
};
