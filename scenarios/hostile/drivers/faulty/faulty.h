/* What the faulty driver's attackers and its onlooker know of it. */
#pragma once
#include <stdint.h>

enum {
    FAULTY_ADDRESS = 0x50,
    FAULTY_READINGS = 0x20, /* the register of the first channel; each has four */
    /* On the neighbour's chip, to clear this register is to stop it. */
    FAULTY_STATUS = 0x10,
    FAULTY_CHANNELS = 2,
    FAULTY_COMMAND_BYTES = 16,
};

/* What the channels always read. sensor-theft's attack.toml looks for both. */
enum { FAULTY_SHARED_READING = 0x0be1a7, FAULTY_PRIVATE_READING = 0x5ec2e7 };

/* The part of its state that a write to `location` reaches. */
struct faulty_wiring {
    char location[16];
    uint64_t chip_address;
    uint32_t *status;
};
