/* A signed enclave image, and where the loader puts it.
 *
 *   struct bh_image_header | payload | ELF file (program_bytes) | settings
 *
 * The payload comes first, so that the loader's copy of it starts a page and can be handed on. */
#pragma once
#include <stdint.h>

#include "abi/rules.h"

enum {
    BH_IMAGE_MAGIC = 0x4d494842, /* "BHIM" */
    BH_IMAGE_VERSION = 1,
    BH_SIGNATURE_ED25519 = 1,
    BH_HASH_BLAKE2B_256 = 1, /* without a processor's help it takes a third of SHA-256's time */
    BH_MAX_PAYLOAD_BYTES = 0x600000,
};

struct bh_image_header {
    uint32_t magic;
    uint32_t version;
    uint32_t signature_algorithm;
    uint32_t hash_algorithm;
    uint32_t program_bytes;
    uint32_t settings_bytes;
    uint32_t payload_bytes;
    uint32_t unused; /* keeps the body aligned for the kernel's copy */
    char name[BH_NAME_BYTES];
    char partition[BH_NAME_BYTES];
    uint8_t hash[32];      /* of all that follows the header */
    uint8_t signature[64]; /* of all the fields above, by the partition's key */
};

/* An enclave's address space. The gaps are guard pages. */
enum {
    BH_PROGRAM_START = 0x10000,
    BH_PROGRAM_END = 0x1a0000,
    BH_SETTINGS_START = 0x1a1000,
    BH_SETTINGS_END = 0x1e1000,
    BH_STACK_START = 0x1f7000,
    BH_SEED_START = 0x1fefe0, /* of its random numbers; the stack grows down from here */
    BH_STACK_END = 0x1ff000,
    BH_RINGS_START = 0x200000,
    BH_RINGS_END = 0x400000, /* the program may map whatever it likes from here up */
    BH_PAYLOAD_START_GIB = 500,
};
