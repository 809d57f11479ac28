/* What is timed. The first three are also the ioctls of /dev/jar-timed, plus TIMED_IOCTL. */
#pragma once
#include <stdint.h>

enum kind { KIND_GATE, KIND_IMPORT, KIND_WRITE, KIND_PACKET, KIND_CHARACTERS };

enum {
    TIMED_IOCTL = 0x4a00,
    PACKET_BYTES = 1514, /* a whole Ethernet frame */
    CHARACTER_BYTES = 4096,
    NOTE_CROSSINGS = 0x500, /* plus the row: what the jar counted meanwhile, if there is one */
};

struct sample {
    uint64_t given;
    uint64_t result; /* one more */
    uint64_t ticks;
};
