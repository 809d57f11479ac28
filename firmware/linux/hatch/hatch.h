/* The hatch: memory of Linux's that the rig also maps, through which it runs one job at a time and
 * carries its three streams. The harness reads this header too.
 *
 * The rig fills in a job and empties the streams, and then raises `asked`. The job is over when
 * `answered` equals that. Counts only grow, and while a job runs each field has one writer. */
#pragma once
#include <stdint.h>

enum {
    HATCH_VERSION = 1,
    HATCH_BYTES = 0x400000,
    HATCH_TEXT_BYTES = 0x80000,
    HATCH_STREAMS = 3, /* by the job's descriptors */
    HATCH_STREAM_BYTES = 0x100000,
    HATCH_END_OF_LINE = 4, /* to a terminal: passes on a partial line, or else ends the input */
};

struct hatch_stream {
    uint64_t written, read;
    uint32_t is_ended;  /* by its writer */
    uint32_t is_closed; /* by its reader */
    uint8_t bytes[HATCH_STREAM_BYTES];
};

struct hatch {
    uint32_t version; /* set once Linux serves it */
    uint32_t asked, answered;
    int32_t status;  /* as wait() gives it */
    uint32_t signal; /* for the job's process group, each time that `signals` grows */
    uint32_t signals;
    uint32_t terminals; /* a bit for each stream that is one, and not a pipe */
    uint32_t is_merged; /* errors go with the output, in order */
    uint32_t rows, columns;
    uint32_t argument_count, variable_count;
    uint8_t text[HATCH_TEXT_BYTES]; /* folder, path, arguments and variables, each ended by a 0 */
    struct hatch_stream streams[HATCH_STREAMS];
};
