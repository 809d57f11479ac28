/* Compares the autopilot's height with the barometer's.
 *
 * Only a new reading beside a recent height is a check. Nothing else ends a disagreement, or adds
 * to it. It starts as zero, but for `read_ns`. */
#pragma once
#include <stdbool.h>

#include "drone/common/messages.h"

struct check {
    float pressure_pa; /* the last new reading */
    uint64_t read_ns;  /* of that, or else the program's start */
    bool has_datum;
    float datum_m;  /* the standard altitude at which the autopilot's height is zero */
    float height_m; /* of the last check */
    float difference_m;
    unsigned disagreements; /* in a row */
};

enum check_result { CHECK_NONE, CHECK_LATE_DATUM, CHECK_MADE };

/* The datum follows the barometer for as long as the aircraft is not armed. */
enum check_result check_reading(struct check *check, float pressure_pa, uint64_t read_ns,
                                const struct odometry *odometry, bool is_armed);

bool check_is_stale(const struct check *check, uint64_t now_ns);

bool check_has_failed(const struct check *check);
