/* A message of the topic `bulletin`. */
#pragma once
#include <stdint.h>

enum { BULLETIN_MAX_BYTES = 1024 }; /* as in rules.toml */

struct bulletin {
    uint32_t number;
    uint32_t is_genuine; /* Hostile senders leave this 0, so that the reader can keep the score. */
};
