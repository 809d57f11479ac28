/* What asks a worker for one sample. It answers with the sample's line. */
#pragma once
#include <stdint.h>

struct order {
    uint32_t seed;
    char side[12], row[32], work[32];
};
