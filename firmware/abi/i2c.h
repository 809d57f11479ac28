/* A bus enclave, which stands between drivers and their I2C chips.
 *
 * Each driver has a topic each way, and the kernel lets only the driver's partition publish its
 * requests. So the topic on which a request comes decides the one address that it may use. */
#pragma once
#include <stdint.h>

#include "abi/rules.h"

enum {
    BH_I2C_VERSION = 1,
    BH_I2C_BYTES = 40,
    BH_I2C_CLIENTS = 7, /* with the feed, all that one wait takes */
    BH_I2C_CHIPS = 8,
};

enum bh_chip_model {
    BH_CHIP_MMA8451 = 1,
    BH_CHIP_MAG3110,
    BH_CHIP_MPL3115,
    BH_CHIP_ISL29018,
    BH_CHIP_MEMORY, /* 256 registers that keep what is written, for a driver that is being tried */
};

struct bh_i2c_client {
    char name[BH_NAME_BYTES]; /* the driver's */
    uint32_t address;
};

struct bh_i2c_chip {
    uint32_t model;
    uint32_t address;
};

struct bh_i2c_settings {
    uint32_t version;
    uint32_t client_count;
    uint32_t chip_count;      /* simulated */
    char feed[BH_NAME_BYTES]; /* the serial device that tells them what they sense, or empty */
    struct bh_i2c_client clients[BH_I2C_CLIENTS];
    struct bh_i2c_chip chips[BH_I2C_CHIPS];
};

/* One transaction: a write, and then a read after a repeated start. Either may be empty. Only the
 * used part of `data` is sent, here and in a reply. */
struct bh_i2c_request {
    uint32_t tag; /* not 0 */
    uint8_t address;
    uint8_t write_bytes;
    uint8_t read_bytes;
    uint8_t unused;
    uint8_t data[BH_I2C_BYTES];
};

/* One with a tag of 0 answers nothing: the chip has raised its interrupt since the last. */
struct bh_i2c_reply {
    uint32_t tag;
    int16_t status; /* BH_E_DENIED for another's address, BH_E_NACK where there is no chip */
    uint8_t read_bytes;
    uint8_t is_interrupting; /* the level of the chip's line, now */
    uint8_t data[BH_I2C_BYTES];
};

/* The tags of a bus enclave's notes in the trace. All are rate-limited. The counts are of the
 * accelerometers' conversions while their data-ready interrupt is enabled. */
enum bh_i2c_note {
    BH_NOTE_BUS_REFUSED = 0x4500, /* a client asked for this address, which is not its own */
    BH_NOTE_BUS_MADE,             /* so far. This and the next two come together */
    BH_NOTE_BUS_READ,
    BH_NOTE_BUS_OVERWRITTEN, /* unread */
    BH_NOTE_BUS_LOSS,        /* so many more were overwritten since the last such note */
};
