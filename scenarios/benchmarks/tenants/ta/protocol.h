/* What the tenants' benchmark programs and the harness agree on. */
#pragma once

/* Two developers sign the one TA. Its UUID is zero but for its first field. */
enum { FIRST_TA = 0x0d000001, SECOND_TA = 0x0d000002, MOST_BYTES = 4096 };

enum kind {
    KIND_LOAD,
    KIND_UNLOAD,
    KIND_OPEN,
    KIND_CLOSE,
    KIND_SESSION,
    KIND_INVOKE,
    KIND_SWITCH,
    KIND_RELAY
};

enum command {
    COMMAND_NOTHING, /* but to count the call */
    COMMAND_READ,
    COMMAND_RELAY,  /* sends so many bytes to another instance, and gives the ticks that it took */
    COMMAND_REPORT, /* gives the checksums of all that was read, and all that was relayed */
};
