/* The allowlist between the `mavlink` topic and the autopilot. What it does not name is dropped,
 * and it keeps no state, so one message cannot change how the next is read. */
#pragma once
#include <stddef.h>
#include <stdint.h>

enum filter_verdict {
    FILTER_PASS,
    FILTER_FRAMING, /* not exactly one unsigned MAVLink 2 frame */
    FILTER_CHECKSUM,
    FILTER_SENDER,
    FILTER_TARGET,
    FILTER_MESSAGE,
    FILTER_COMMAND,
    FILTER_PARAMETER,
};

enum filter_verdict filter_check(const uint8_t *frame, size_t bytes);

const char *filter_verdict_name(enum filter_verdict verdict);
