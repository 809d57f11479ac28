/* A driver enclave: its settings, and what it says to its subscribers and to its twin on Linux.
 *
 * Its payload is its Linux modules in the order in which they are linked, each from a multiple of
 * BH_MODULE_ALIGN. Beside the topic of its samples, the rules give a driver called NAME these:
 *
 *   NAME-to-bus, NAME-from-bus       abi/i2c.h, if it has a chip on a bus
 *   NAME-to-linux, NAME-from-linux   struct bh_twin_message
 *   NAME-shared                      struct bh_sample, with only the channels that Linux may have
 *
 * Every name and text ends with a zero. */
#pragma once
#include <stdint.h>

#include "abi/rules.h"

enum {
    BH_DRIVER_VERSION = 1,
    BH_DRIVER_MODULES = 4,
    BH_MODULE_ALIGN = 8,
    BH_DRIVER_CHANNELS = 8,
    BH_DRIVER_PRESETS = 8,
    BH_DRIVER_SHARED_FIELDS = 24,
    BH_FIELD_NAME_BYTES = 64,
    BH_FIELD_TEXT_BYTES = 200,
};

enum bh_driver_flag {
    BH_DRIVER_HAS_INTERRUPT = 1,    /* of its chip on a bus; a device with registers always has */
    BH_DRIVER_PROCEEDS = 2,         /* a redirected call that is not answered counts as done */
    BH_DRIVER_MASKS_INTERRUPTS = 4, /* its modules may read and write DAIF, to no effect */
};

/* A field is what Linux shows as a file of an IIO device, such as in_accel_scale. */
struct bh_preset {
    char field[BH_FIELD_NAME_BYTES];
    char text[BH_NAME_BYTES];
};

struct bh_shared_field {
    char field[BH_FIELD_NAME_BYTES];
    uint32_t is_writable;
};

struct bh_driver_settings {
    uint32_t version;
    uint32_t flags;
    uint32_t module_bytes[BH_DRIVER_MODULES]; /* up to the first zero */
    char name[BH_NAME_BYTES];
    char topic[BH_NAME_BYTES];            /* of its samples, or of the CAN frames that come in */
    char sends[BH_NAME_BYTES];            /* the topic of the CAN frames to send, or empty */
    char device[BH_NAME_BYTES];           /* with registers; empty for a chip on a bus */
    char compatible[BH_FIELD_NAME_BYTES]; /* of a chip, as in a device tree: "fsl,mma8451" */
    uint32_t address;                     /* of that chip */
    uint32_t every_us;                    /* between samples; 0: at the chip's interrupt, if any */
    uint32_t timeout_us;                  /* of a redirected call */
    uint32_t watchdog_us;                 /* of one call into the driver */
    uint32_t heap_bytes;
    uint32_t priority; /* the enclave's, which the watchdog has; the driver runs one below */
    /* Each list ends at its first empty name. With no channels, a sample has all of them. */
    char channels[BH_DRIVER_CHANNELS][BH_FIELD_NAME_BYTES]; /* such as in_accel_x */
    struct bh_preset presets[BH_DRIVER_PRESETS];            /* written once the probe is done */
    struct bh_shared_field shared[BH_DRIVER_SHARED_FIELDS];
};

struct bh_sample {
    uint64_t time_ns;
    uint32_t sequence; /* from 0, at each start of the driver */
    uint32_t channels; /* a bit for each place below that is filled */
    int32_t raw[BH_DRIVER_CHANNELS];
    float value[BH_DRIVER_CHANNELS]; /* with offset and scale, in IIO's units; 0 for Linux */
};

struct bh_can_frame {
    uint64_t time_ns; /* of its reception */
    uint32_t id;      /* with SocketCAN's flags */
    uint32_t bytes;
    uint8_t data[8];
};

/* An answer has the tag of what it answers. Nothing answers a tag of 0. */
enum bh_twin_kind {
    BH_TWIN_CALL = 1, /* from the driver. what: enum bh_redirect, text: the supply or clock */
    BH_TWIN_RETURN,   /* from Linux. status, value */
    BH_TWIN_DESCRIBE, /* from Linux. what: a shared field's place -> field, text: its name */
    BH_TWIN_READ,     /* from Linux. what: that place -> a channel's numbers, or else text */
    BH_TWIN_WRITE,    /* from Linux. what: that place, and numbers or text as for a read */
    BH_TWIN_ANSWER,   /* from the driver. status is -ENOENT past the last shared field */
    BH_TWIN_NAME,     /* from Linux -> text: the IIO device's name; -EAGAIN until it is probed */
};

/* The driver keeps the counts, and tells Linux only the state that it wants. So a call may be lost
 * or repeated, and each BH_TWIN_NAME has the driver say again what it wants on. */
enum bh_redirect {
    BH_REDIRECT_SUPPLY_GET = 1,
    BH_REDIRECT_SUPPLY_SET,     /* value: on */
    BH_REDIRECT_SUPPLY_VOLTAGE, /* -> microvolts */
    BH_REDIRECT_CLOCK_GET,
    BH_REDIRECT_CLOCK_SET,  /* value: on */
    BH_REDIRECT_CLOCK_RATE, /* value: hertz to set, or 0 -> hertz */
    BH_REDIRECT_POWER_SET,  /* value: on, for the twin's runtime power management */
};

/* The numbers are Linux's own, from struct iio_chan_spec. */
struct bh_field {
    uint8_t is_of_channel; /* else it is a plain file, and the rest but `is_writable` is zero */
    uint8_t is_writable;
    uint8_t info, shared_by; /* enum iio_chan_info_enum, enum iio_shared_by */
    uint8_t type, modified, indexed, output;
    int16_t channel, channel2;
    int32_t place; /* in NAME-shared's samples of the channel whose value this is, or -1 */
};

/* Only the used part of `text` is sent. */
struct bh_twin_message {
    uint32_t tag;
    uint16_t kind;
    uint16_t what;
    int32_t status;     /* a negative errno; after a read of a channel's field, its IIO_VAL_ type */
    int32_t numbers[2]; /* IIO's val and val2 */
    uint32_t text_bytes; /* with no zero counted, and any bytes in a write */
    int64_t value;       /* for a description, the IIO_VAL_ type in which the field is written */
    struct bh_field field;
    char text[BH_FIELD_TEXT_BYTES];
};

/* The tags of a driver enclave's notes in the trace. */
enum bh_driver_note {
    BH_NOTE_DRIVER_READY = 0x4400, /* it is probed, and sampling */
    BH_NOTE_DRIVER_REFUSED,        /* its modules were not loaded */
    BH_NOTE_DRIVER_GATE,           /* the gate stopped a branch to this address */
    BH_NOTE_DRIVER_HUNG,
    BH_NOTE_DRIVER_UNANSWERED, /* this enum bh_redirect timed out */
    BH_NOTE_DRIVER_DENIED,     /* Linux asked for this place, or wrote to it, with no right */
};
