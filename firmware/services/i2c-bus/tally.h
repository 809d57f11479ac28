/* Tells the trace what became of the chips' conversions, at a bounded rate. */
#pragma once
#include "bus.h"

#define TALLY_COUNTS_NS (250 * BH_MS)
#define TALLY_LOSS_NS (10 * BH_MS)

struct tally {
    struct conversion_counts noted;
    uint64_t noted_losses;
    uint64_t next_counts_ns, next_loss_ns;
};

/* Returns when to call it again if nothing else happens. */
uint64_t tally_note(struct tally *tally, const struct bus *bus, uint64_t now_ns);
