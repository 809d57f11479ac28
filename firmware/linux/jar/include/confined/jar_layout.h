/* SPDX-License-Identifier: GPL-2.0 */
/* The sizes and addresses that drivers, the jar and its assembly all use. */
#pragma once
#include <linux/const.h>

/* Stacks and pools: a GiB of the linear map's addresses, far above any RAM and any watchpoint.
 * Among vmalloc's, hardened copies to and from user space would refuse them. */
#define JAR_AREA _UL(0xffff007fc0000000)
#define JAR_AREA_SHIFT 30

#define JAR_STACK_BYTES 16384
#define JAR_STACK_RECORD_SHIFT 6
#define JAR_MOST_STACKS 64
#define JAR_MOST_RANGES 8
#define JAR_MOST_HELD 8
