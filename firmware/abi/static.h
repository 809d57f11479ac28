/* The settings of an enclave whose payload is a static Linux program.
 *
 *   struct bh_static_settings | a struct bh_call_timeout each | name | arguments | environment
 *
 * Each string ends with a zero. The name is the program's argv[0], and a variable is NAME=VALUE. */
#pragma once
#include <stdint.h>

enum { BH_STATIC_VERSION = 1 };

/* What the rules do not give comes from whoever starts the enclave, and is not to be trusted. */
enum bh_static_flag {
    BH_STATIC_ARGUMENTS_SIGNED = 1,
    BH_STATIC_ENVIRONMENT_SIGNED = 2,
    BH_STATIC_INDEPENDENT = 4, /* Linux is not its only starter, and may not signal it */
};

struct bh_static_settings {
    uint32_t version;
    uint32_t flags;
    uint64_t timeout_ns;         /* of each call that Linux serves; 0: none */
    uint64_t memory_bytes;       /* of the whole partition */
    uint32_t read_ahead_bytes;   /* 0: off */
    uint32_t write_behind_bytes; /* 0: off */
    uint32_t threads;            /* that the rules allow */
    uint32_t priority;
    uint32_t cores; /* the partition's, a bit each */
    uint32_t call_timeout_count;
    uint32_t argument_count; /* after the name */
    uint32_t environment_count;
};

/* It overrides `timeout_ns` for one call. */
struct bh_call_timeout {
    uint64_t number; /* Linux's, on arm64 */
    uint64_t timeout_ns;
};
