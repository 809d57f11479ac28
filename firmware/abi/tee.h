/* Trusted applications (TAs): their signed files, and what Linux's TEE driver and a tenant's OS
 * keep in that tenant's portal.
 *
 *   struct bh_tee_mailbox | from BH_TEE_SERVICE_PAGE, a service's data | parameters' memory
 *
 * Linux has one request under way at a time, during which the OS may ask it for services. A count
 * only grows, has one writer, and is written after what it announces. Linux wakes the portal after
 * each of its counts, and the OS rings after each of its own if `wants_bell` is set. Results and
 * the types of parameters have GlobalPlatform's numbers. */
#pragma once
#include <stdint.h>

#include "abi/rules.h"

enum {
    BH_TEE_VERSION = 1,
    BH_TA_MAGIC = 0x41544842, /* "BHTA" */
    BH_TA_VERSION = 1,
    BH_UUID_BYTES = 16, /* in the order of its text */
    BH_TEE_PARAMETERS = 4,
    BH_TEE_SERVICE_PAGE = 1,
    BH_TEE_SERVICE_BYTES = 16384,
    BH_TEE_MEMORY_PAGE = 5, /* Linux lends those before it at first, and more as it needs them */
    BH_TEE_FILE_NAME_BYTES = 80,
    BH_TEE_SESSIONS = 32,
    BH_TA_MAX_STACK_BYTES = 0x40000,
};

/* OP-TEE's numbers, as TAs' sources give them. */
enum bh_ta_flag {
    BH_TA_SINGLE_INSTANCE = 4,
    BH_TA_MULTI_SESSION = 8,
    BH_TA_KEEP_ALIVE = 16,
};

/* The build takes this from the TA's section ".ta_properties". */
struct bh_ta_properties {
    uint8_t uuid[BH_UUID_BYTES];
    uint32_t flags;
    uint32_t stack_bytes;
    uint32_t heap_bytes;
};

/* A TA's file is this, and then an ELF file that is laid out as an enclave's. */
struct bh_ta_header {
    uint32_t magic;
    uint32_t version;
    struct bh_ta_properties properties;
    uint32_t program_bytes;
    uint8_t key[BH_KEY_BYTES]; /* by which Linux finds the tenant, which uses its own copy */
    uint8_t hash[32];          /* BLAKE2b-256 of the ELF file */
    uint8_t signature[64];     /* Ed25519, of all the fields above */
};

/* The zygote's settings. */
struct bh_tee_settings {
    uint32_t version;
    uint32_t shared_pages;      /* of its portal, by the rules */
    uint32_t grace_us;          /* after a cancellation, before a TA that goes on is ended */
    char device[BH_NAME_BYTES]; /* the trusted one, or empty */
};

enum bh_tee_order { BH_TEE_OPEN = 1, BH_TEE_INVOKE, BH_TEE_CLOSE };

struct bh_tee_parameter {
    /* A value's two halves. For memory, its offset from BH_TEE_MEMORY_PAGE and its size, which the
     * answer replaces even if it is more than there was room for. */
    uint32_t a, b;
    uint32_t is_null; /* memory with a size and no buffer */
};

struct bh_tee_request {
    uint32_t order;
    uint32_t session; /* not 0. The answer to BH_TEE_OPEN gives it */
    uint32_t command; /* for BH_TEE_OPEN, the method of login */
    uint32_t types;
    struct bh_tee_parameter parameters[BH_TEE_PARAMETERS];
    uint32_t result, origin; /* of the answer */
    uint8_t uuid[BH_UUID_BYTES];
    uint8_t client[BH_UUID_BYTES];
};

/* A file is one of this tenant's own, and its name is made of lower-case hexadecimal digits. A
 * service's data is at most BH_TEE_SERVICE_BYTES. */
enum bh_tee_service_kind {
    BH_TEE_READ_TA = 1, /* name: its UUID's 32 digits, offset, bytes -> bytes, total */
    BH_TEE_READ,        /* name, offset, bytes -> bytes, total */
    BH_TEE_DRAFT,       /* offset, bytes: of the tenant's one draft, which offset 0 begins afresh */
    BH_TEE_COMMIT,      /* name: the draft takes that file's place, in one step */
    BH_TEE_REMOVE,      /* name */
    BH_TEE_NEXT,        /* name, or none -> name: the next in alphabetical order */
    BH_TEE_TIME,        /* -> total: Linux's nanoseconds since 1970 */
};

struct bh_tee_service {
    uint32_t kind;
    int32_t status; /* 0, or a negative errno */
    uint32_t offset, bytes;
    uint64_t total;
    char name[BH_TEE_FILE_NAME_BYTES];
};

struct bh_tee_mailbox {
    /* Linux's. It sets the version before it lends the page. */
    uint32_t version;
    uint32_t requests;
    uint32_t services_done;
    uint32_t
        cancelled; /* the count of the request. Linux then interrupts the tenant now and then */
    uint32_t wants_bell;
    /* The OS's. */
    uint32_t answers;
    uint32_t services;
    uint32_t unused;
    /* Each side's in turn. */
    struct bh_tee_request request;
    struct bh_tee_service service;
};

/* The tags of a tenant's notes in the trace. */
enum bh_tee_note {
    BH_NOTE_TA_LOADED = 0x5400, /* the first four bytes of its UUID */
    BH_NOTE_TA_REFUSED,         /* the result */
    BH_NOTE_TA_ENDED,           /* by a panic, a fault or a cancellation */
};
