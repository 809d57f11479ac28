/* The host machine as a test sees it: what it can set, and what the kernel has asked for. */
#pragma once
#include <setjmp.h>

#include "kernel/core/machine.h"

enum { HOST_TICKS_PER_SECOND = 1000000, HOST_WIRE_BYTES = 16384 };

/* The kernel's end is `read`, up to `arrived`, and `sent`, up to `accepted`. */
struct host_port {
    uint8_t input[HOST_WIRE_BYTES], output[HOST_WIRE_BYTES];
    size_t read, arrived;
    size_t sent, accepted;
    uint64_t baud;
    bool wants_readable, wants_writable;
};

struct host {
    uint64_t now_ticks;
    struct host_port ports[BH_MAX_DEVICES];
    unsigned doorbells;
    unsigned linux_boots;
    unsigned kicks[BH_MAX_CORES];
    unsigned retired_contexts;
    const void *published_code;
    struct channel *open_view;
    unsigned views_forgotten;
    uint64_t forgotten_address;
    uint16_t forgotten_asid;
    const uint64_t *changed_root; /* the space that a running thread was last moved to */
    uint16_t changed_asid;
    /* Where a panic or a power-off jumps to. Without it they abort the process. */
    jmp_buf *on_stop;
    const char *stop_reason;
};

extern struct host host;
extern _Thread_local unsigned host_core;
extern const struct serial_driver host_serial;

/* A card's line is up while its port has unread bytes. */
void host_unmask_card(unsigned number);

/* Delivers the interrupts that are both due and asked for. */
void host_interrupts(void);
