/* The chips on one bus, and who may talk to which. It has no clock and no topics of its own.
 *
 * A client reaches no address but the one that the settings give it. */
#pragma once
#include "chip.h"

struct bus {
    const struct bh_i2c_settings *settings;
    struct chip chips[BH_I2C_CHIPS];
    struct chip *chip_of[BH_I2C_CLIENTS]; /* NULL where its address has none */
    uint64_t next_refusal_note_ns[BH_I2C_CLIENTS];
    struct feed feed;
    unsigned logged_faults; /* a bit for each enum feed_result */
};

/* NULL, or else what is wrong with the settings. They have to stay. */
const char *bus_init(struct bus *bus, const struct bh_i2c_settings *settings, size_t bytes);

/* Carries out a request of `bytes`. Returns the size of the reply, or 0 if there is to be none. */
size_t bus_serve(struct bus *bus, unsigned client, const struct bh_i2c_request *request,
                 size_t bytes, struct bh_i2c_reply *reply, uint64_t now_ns);

void bus_advance(struct bus *bus, uint64_t now_ns);

/* Takes what has come on the feed's line. */
void bus_feed(struct bus *bus, const uint8_t *data, size_t bytes, uint64_t now_ns);

/* Of all its chips together. */
struct conversion_counts bus_counts(const struct bus *bus);
