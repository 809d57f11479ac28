/* The trace, and the window of memory through which the rig reads it.
 *
 * Each partition has a ring of its own on each core, so it can only ever lose its own records. */
#pragma once
#include <stdint.h>

#include "abi/rules.h"

enum {
    BH_TRACE_VERSION = 1,
    BH_TRACE_RECORDS = 4096,
    BH_TRACE_FRAMES = 16, /* at most, after one fault */
    BH_CRASH_BYTES = 256,
};

/* Stand-ins for a program's index. */
enum bh_trace_program {
    BH_PROGRAM_KERNEL = 253, /* work for a partition that no thread of it followed */
    BH_PROGRAM_LOADER = 254,
    BH_PROGRAM_LINUX = 255,
};

enum bh_event {
    BH_EVENT_RUN = 1,  /* a turn on the core. a: nobody else was due, b: its start, c: its end */
    BH_EVENT_RELEASE,  /* b: when the job was due */
    BH_EVENT_DONE,     /* b: the job's release, c: when it first ran */
    BH_EVENT_MISS,     /* b: the job's release */
    BH_EVENT_QUOTA,    /* a: pages in use, b: the quota */
    BH_EVENT_DENIED,   /* a: the call, b: its status */
    BH_EVENT_MESSAGE,  /* passed to other partitions. a: topic, b: bytes */
    BH_EVENT_RECEIVED, /* a: topic, b: when it was sent, c: the sender */
    BH_EVENT_LOAD,     /* a loader ended; the partition paid. a: status, b: bytes, c: its ticks */
    BH_EVENT_START,    /* a: the partition that paid for loading */
    BH_EVENT_EXIT,     /* b: status */
    BH_EVENT_FAULT,    /* a: syndrome, b: program counter, c: address */
    BH_EVENT_LOG,      /* a, b, c: the next 20 bytes of a line that ends at a zero */
    BH_EVENT_NOTE,     /* a: tag, b: value */
    BH_EVENT_SHARE,    /* a: extents, b: pages */
    BH_EVENT_FENCE,    /* Linux touched what it may not. a: syndrome, b: its counter, c: address */
    BH_EVENT_POWER,    /* a: whether the request to power off or reset was granted */
    BH_EVENT_LEND,     /* Linux lent to a portal. a: its program, b: pages, c: their address */
    /* Follows a fault. a: depth, b: a return address, or BH_PROGRAM_END for any beyond that, c: its
     * frame record's address. At depth 0 they are the link register and the stack pointer. */
    BH_EVENT_FRAME,
    BH_EVENT_DONATE, /* a tenant was admitted. a: its number, b: pages, c: their address */
    BH_EVENT_RETURN, /* the same, once it is gone and Linux has all of them back */
};

struct bh_record {
    uint64_t ticks;
    uint8_t event;
    uint8_t core;
    uint8_t partition;
    uint8_t program;
    uint32_t a;
    uint64_t b;
    uint64_t c;
};

struct bh_trace_ring {
    uint64_t head;    /* written by the kernel */
    uint64_t dropped; /* written by the kernel */
    uint64_t tail;    /* written by the rig */
    uint64_t unused;
    struct bh_record records[BH_TRACE_RECORDS];
};

struct bh_trace_window {
    uint64_t version;
    uint64_t ticks_per_second;
    char crash[BH_CRASH_BYTES]; /* why the kernel stopped, or empty */
    struct bh_trace_ring rings[BH_MAX_CORES][BH_MAX_PARTITIONS];
};
