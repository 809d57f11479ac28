/* Between a TA and its tenant's OS.
 *
 * The OS enters the TA at its ELF file's entry, with x0 and the stack pointer at a struct
 * bh_ta_entry. The TA calls with a number in x8, arguments in x0 to x7, and `svc #0`. The result
 * comes back in x0, and every other register is kept. */
#pragma once
#include <stdint.h>

#include "abi/tee.h"

enum {
    BH_TA_STACK_END = 0x1ff000,
    BH_TA_HEAP_START = 0x200000,
    BH_TA_MAX_HEAP_BYTES = 0x1000000,
    BH_TA_PARAMETERS_START = 0x2000000,
};

enum bh_ta_event { BH_TA_CREATE = 1, BH_TA_OPEN, BH_TA_INVOKE, BH_TA_CLOSE, BH_TA_DESTROY };

/* Laid out as TEE_Param: a buffer and its size, or in `first` the two halves of a value. */
struct bh_ta_parameter {
    uint64_t first, second;
};

struct bh_ta_entry {
    uint32_t event;
    uint32_t command;
    uint32_t types;
    uint32_t heap_bytes;
    uint64_t context; /* the session's, which the TA sets at BH_TA_OPEN */
    uint32_t login;   /* the session's client, as TEE_Identity has it */
    uint32_t unused;
    uint8_t client[BH_UUID_BYTES];
    struct bh_ta_parameter parameters[BH_TEE_PARAMETERS];
};

/* For a call to another TA. The OS writes back the parameters, `session` and `origin`. */
struct bh_ta_request {
    uint8_t uuid[BH_UUID_BYTES];
    uint32_t session, command, types, origin;
    uint32_t timeout_ms; /* after which it is cancelled; all ones for never */
    uint32_t unused;
    struct bh_ta_parameter parameters[BH_TEE_PARAMETERS];
};

enum bh_ta_call {
    BH_TA_RETURN,       /* (result): from the entry */
    BH_TA_PANIC,        /* (code) */
    BH_TA_LOG,          /* (text, bytes) */
    BH_TA_RANDOM,       /* (memory, bytes) */
    BH_TA_WAIT,         /* (milliseconds or all ones, whether a cancellation ends it) -> result */
    BH_TA_IS_CANCELLED, /* () -> 0 or 1 */
    BH_TA_LINUX_TIME,   /* () -> nanoseconds since 1970, as Linux has it */
    BH_TA_CHECK_MEMORY, /* (memory, bytes, writable) -> 0: not the TA's, 1: its own, 2: a client's
                         */
    BH_TA_OPEN_SESSION, /* (struct bh_ta_request *) -> result */
    BH_TA_INVOKE_SESSION,
    BH_TA_CLOSE_SESSION, /* (session) */
    /* The trusted device. Each gives a result, and TEE_ERROR_ACCESS_CONFLICT once it is lost. */
    BH_TA_DEVICE_CLAIM,   /* (milliseconds to wait for it) */
    BH_TA_DEVICE_RELEASE, /* (): once what was written has gone */
    BH_TA_DEVICE_READ,    /* (memory, uint64_t *bytes, milliseconds to wait for the first) */
    BH_TA_DEVICE_WRITE,   /* (memory, bytes) */
    BH_TA_DEVICE_SPEED,   /* (uint32_t *baud): sets it unless it is 0, and gives it */
    BH_TA_FIRST_LIBRARY_CALL = 32, /* objects, cryptography and storage */
};
