/* What OP-TEE's benchmark programs and the harness agree on. */
#pragma once

enum { MOST_BYTES = 65536 };

/* A TA's UUID is zero but for its first field, which is one of these. The TAs that are only
 * started have TA_STARTED plus their size in bytes. */
enum { TA_STOPWATCH = 0x0b000001, TA_ECHO = 0x0b000002, TA_STARTED = 0x0c000000 };

enum kind {
    KIND_NOTHING,
    KIND_SYSCALL,
    KIND_FLAG,       /* the cheapest system call that gives an answer */
    KIND_ROUND_TRIP, /* TA to TA, from a private buffer */
    KIND_MAPPED,     /* the same from pages that were mapped as shareable beforehand */
    KIND_FROM_LINUX,
    KIND_START,
};

enum echo_command {
    ECHO_READ,
    ECHO_REPORT,  /* gives the checksum of all that was read */
    ECHO_NOTHING, /* a message of no bytes, which adds one to the checksum */
};

enum stopwatch_command {
    STOPWATCH_PREPARE, /* takes a kind and a size */
    STOPWATCH_WORK,
    STOPWATCH_REPORT, /* gives the checksums of all that was read, and all that was sent */
};
