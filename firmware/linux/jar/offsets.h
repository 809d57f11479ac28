/* SPDX-License-Identifier: GPL-2.0 */
/* Where gates.S finds the members of structures. calls.c asserts each. */
#pragma once

#define DRIVER_FREE_STACKS 0
#define DRIVER_CAUSE 8
#define DRIVER_IMPORTS 16
#define DRIVER_STACKS 32

#define RECORD_TOP 0
#define RECORD_BIT 8
#define RECORD_CALLS 16
#define RECORD_IMPORTS 24
#define RECORD_WRITES 32

#define CALL_DRIVER 0
#define CALL_RANGE_COUNT 8
#define CALL_STACK 16
#define CALL_PC 24
#define CALL_TICKS 32
#define CALL_RANGES 56

#define EXIT_X(n) (8 * (n))
#define EXIT_SP 248
#define EXIT_ELR 256
#define EXIT_ESR 272
#define EXIT_FROM 288
#define EXIT_BYTES 304

#define WINDOW_COUNT 4
#define VECTOR_BYTES 0x80
#define VECTOR_COUNT 16
