/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* /dev/bulkhead, as a process sees it.
 *
 * After BULKHEAD_OPEN_TOPIC a descriptor stands for that topic: mmap gives its two rings, poll
 * says whether there has been news since the last read, and a read of no bytes acknowledges it.
 * A write of one byte, which is not looked at, follows each publish. It returns 0 if more messages
 * wait to be passed on, and fails with EAGAIN over the rate. It is much cheaper than an ioctl. */
#pragma once
#include <stdint.h>

#include "abi/calls.h"
#include "abi/rules.h"

struct bulkhead_request {
    uint64_t a, b;
    int32_t result; /* the secure kernel's: a negative enum bh_status on failure */
    uint8_t program;
    char name[BH_NAME_BYTES];
    union {
        struct bh_topic_info topic;
        struct bh_program_rule rule;
        struct bh_topic_listing listing;
        char text[BH_LOG_BYTES];
    };
};

#define BULKHEAD_REQUEST(number) _IOWR(0xbd, number, struct bulkhead_request)

#define BULKHEAD_OPEN_TOPIC BULKHEAD_REQUEST(0)   /* name, a: role -> topic */
#define BULKHEAD_RECEIVED BULKHEAD_REQUEST(2)     /* a: sent_ticks, b: sender */
#define BULKHEAD_START BULKHEAD_REQUEST(3)        /* a: a signed image, b: its size */
#define BULKHEAD_FIND_PROCESS BULKHEAD_REQUEST(4) /* name -> rule */
#define BULKHEAD_JOB_DONE BULKHEAD_REQUEST(5)     /* a: release_ticks, b: started_ticks */
#define BULKHEAD_LOG BULKHEAD_REQUEST(6)          /* text, a: its size */
#define BULKHEAD_NOTE BULKHEAD_REQUEST(7)         /* a: tag, b: value */
#define BULKHEAD_SHUTDOWN BULKHEAD_REQUEST(8)
#define BULKHEAD_CONTROL BULKHEAD_REQUEST(9) /* on a tty. a: enum bh_device_request, b: value */
#define BULKHEAD_LIST BULKHEAD_REQUEST(10)   /* a: place -> listing, b: Linux's files on it */
