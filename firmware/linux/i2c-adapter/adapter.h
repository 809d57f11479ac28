/* SPDX-License-Identifier: GPL-2.0 */
/* An I2C adapter over abi/i2c.h, for a driver that runs natively in Linux. The bus gives each of
 * its clients one address, so each has an adapter to itself. */
#pragma once
#include <linux/i2c.h>
#include <linux/irq_work.h>

#include "abi/i2c.h"
#include "bulkhead_topics.h"

/* The chip's interrupt line, as the bus last told of it. */
struct line {
    int interrupt; /* 0: it is not wired */
    bool is_high, is_masked, is_level;
    struct irq_work again;
};

struct adapter {
    struct i2c_adapter i2c;
    char name[BH_NAME_BYTES];
    struct i2c_board_info chip;
    struct delayed_work adding;
    struct line line;

    struct bulkhead_endpoint *out, *in;
    u32 last_tag;
    u32 awaited; /* a tag, which whoever ends the wait swaps for 0 */
    struct bh_i2c_reply reply;
    struct completion answered;
};

/* transfer.c */
int transfer_open(struct adapter *adapter);
bool bus_answers(struct adapter *adapter);

/* line.c */
int line_open(struct line *line);
void line_follow(struct line *line, bool is_high, bool has_risen);

/* channels.c */
extern const struct attribute_group *adapter_files[];
