/* The allowlist between the `mavlink` topic and the autopilot. What it does not name is dropped,
 * and it keeps no state, so one message cannot change how the next is read. */
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "drone/settings.h"

/* Given by the partition that the kernel stamped on the message, never by what the frame says. */
enum filter_rights {
    FILTER_MAY_ASK, /* any other partition: it may have the autopilot repeat a report */
    FILTER_MAY_FLY, /* the gateway's own */
};

enum filter_verdict {
    FILTER_PASS,
    FILTER_FRAMING, /* not exactly one unsigned MAVLink 2 frame */
    FILTER_CHECKSUM,
    FILTER_SENDER,
    FILTER_TARGET,
    FILTER_MESSAGE,
    FILTER_COMMAND,
    FILTER_PARAMETER,
    FILTER_FENCE,
};

/* `fence` is sound, or NULL: then no place is inside it. */
enum filter_verdict filter_check(enum filter_rights rights, const struct fence_settings *fence,
                                 const uint8_t *frame, size_t bytes);

const char *filter_verdict_name(enum filter_verdict verdict);
