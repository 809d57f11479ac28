/* What the publisher and its subscribers agree on. */
#pragma once
#include "../orders.h"

/* In each period the publisher goes first, and those who poll look later. */
#define PERIOD_NS (5 * BH_MS)
#define PUBLISH_NS (BH_MS / 2)
#define POLL_NS (2 * BH_MS)

struct cue {
    struct series series;
    uint8_t number;
};
