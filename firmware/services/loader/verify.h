/* The two checks of an image. The header's is of fixed cost, and comes before the body is read. */
#pragma once
#include <stdint.h>

#include "abi/image.h"

static inline uint64_t signed_bytes(const struct bh_image_header *header)
{
    return sizeof *header + header->payload_bytes + header->program_bytes + header->settings_bytes;
}

/* `offered_bytes` is the size of the whole image as the requester has it. */
int verify_header(const struct bh_image_header *header, const uint8_t key[BH_KEY_BYTES],
                  uint64_t offered_bytes);

int verify_body(const struct bh_image_header *header, const uint8_t *body, uint64_t bytes);
