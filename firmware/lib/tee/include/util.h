/* Arithmetic, by the names that sources for OP-TEE use. */
#pragma once
#include <stdint.h>

#include "compiler.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof *(array))
#define BIT(number) (UINT32_C(1) << (number))
#define BIT32 BIT
#define BIT64(number) (UINT64_C(1) << (number))
#define ROUNDDOWN(value, step) ((value) / (step) * (step))
#define ROUNDUP(value, step) ROUNDDOWN((value) + (step)-1, step)
#define ADD_OVERFLOW __builtin_add_overflow
#define SUB_OVERFLOW __builtin_sub_overflow
#define MUL_OVERFLOW __builtin_mul_overflow

#define BH_TA_PICK(a, relation, b)                                                                 \
    ({                                                                                             \
        __typeof__(a) first_ = (a);                                                                \
        __typeof__(b) second_ = (b);                                                               \
        first_ relation second_ ? first_ : second_;                                                \
    })
#define MIN(a, b) BH_TA_PICK(a, <, b)
#define MAX(a, b) BH_TA_PICK(a, >, b)
