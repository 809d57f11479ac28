/* SPDX-License-Identifier: GPL-2.0 */
/* The twin of a driver enclave: it serves the driver's redirected calls, and shows its shared
 * fields as an IIO device. The driver may be absent, hung or wrong at any moment, so every wait
 * for it has a timeout, and all that it says is checked. */
#pragma once
#include <linux/device.h>
#include <linux/iio/iio.h>
#include <linux/kfifo.h>

#include "abi/driver.h"
#include "bulkhead_topics.h"

enum {
    TWIN_QUEUED_CALLS = 32,
    TWIN_RESOURCES = 16,
};

struct call {
    u32 tag;
    u16 what;
    s64 value;
    char name[BH_FIELD_NAME_BYTES];
};

/* A supply or a clock. The twin holds each on once at most, so a repeated call does no harm. */
struct held {
    char name[BH_FIELD_NAME_BYTES];
    void *resource; /* NULL: this place is free */
    bool is_on;
};

struct field {
    struct device_attribute file;
    char name[BH_FIELD_NAME_BYTES];
    struct bh_field about;
    s64 written_as; /* an IIO_VAL_ type */
};

struct twin {
    struct device device; /* named as the driver is */
    unsigned long timeout_jiffies;
    bool shares; /* any field, by the rules */

    struct bulkhead_endpoint *out, *in;
    struct mutex asking;
    u32 last_tag;
    spinlock_t lock;                 /* guards `awaited` */
    struct bh_twin_message *awaited; /* a question, which its answer replaces */
    struct completion answered;
    DECLARE_KFIFO(calls, struct call, TWIN_QUEUED_CALLS);
    wait_queue_head_t server;

    struct held supplies[TWIN_RESOURCES], clocks[TWIN_RESOURCES];
    bool is_powered;

    char iio_name[BH_FIELD_NAME_BYTES];
    unsigned int field_count;
    struct field fields[BH_DRIVER_SHARED_FIELDS];
    struct attribute *files[BH_DRIVER_SHARED_FIELDS + 1];
    struct attribute_group group;
    struct iio_info info;

    struct iio_chan_spec channels[BH_DRIVER_CHANNELS + 1]; /* and the timestamp */
    unsigned long scan_masks[2];
    struct bulkhead_endpoint *samples; /* while the buffer is enabled */
};

static inline struct twin *twin_of(struct iio_dev *iio)
{
    return container_of(iio->dev.parent, struct twin, device);
}

/* link.c */
int link_open(struct twin *twin);
void link_return(struct twin *twin, u32 tag, int status, s64 value);

/* Both put the answer in place of the question, and return its status or why there is none. The
 * second asks until the driver answers, however long that takes. */
int link_ask(struct twin *twin, struct bh_twin_message *message);
int link_insist(struct twin *twin, struct bh_twin_message *message);

/* The bodies of a twin's two threads: redirect.c and fields.c */
int serve_calls(void *twin);
int show_fields(void *twin);

/* stream.c. Gives the device a buffer, if any of the fields streams. */
int stream_set_up(struct iio_dev *iio);
