/* A bus with one of each chip, and a client for each, at a time that the test moves on. */
#pragma once
#include "services/i2c-bus/tally.h"
#include "unit.h"

#define COUNT(array) (sizeof(array) / sizeof(array)[0])

enum client { ACCEL, MAGNET, BARO, LIGHT, MEMORY, NOBODY };

extern struct bus bus;
extern struct bh_i2c_settings settings;
extern uint64_t now_ns;
extern struct bh_i2c_reply reply; /* the last */
extern char logged[1024];

struct noted {
    unsigned count;
    int64_t last, sum;
};

struct noted *noted(enum bh_i2c_note tag);

void start_bus(void);

/* From now on, and since long ago. */
void sense(struct bh_scene scene);

struct bh_feed_frame frame_of(uint64_t time_ns, struct bh_scene scene);

/* Each returns the status. */
int ask(enum client client, struct bh_i2c_request request);
int put(enum client client, uint8_t at, uint8_t value);

/* A burst of up to 8 registers, the first in the most significant place. */
uint64_t get(enum client client, uint8_t at, uint8_t bytes);

/* Moves the time on, and asserts that the bits change then and not a nanosecond sooner. */
void expect_change_after(uint64_t wait_ns, enum client client, uint8_t at, uint8_t bits);
