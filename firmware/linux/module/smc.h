/* SPDX-License-Identifier: GPL-2.0 */
/* A call from Linux's kernel into the secure one. Addresses are physical. */
#pragma once
#include <linux/arm-smccc.h>

#include "abi/calls.h"
#include "abi/status.h"
#include "abi/trace.h"

static inline int secure_call_as(u8 program, enum bh_call number, u64 a, u64 b, u64 c)
{
    struct arm_smccc_res result;
    arm_smccc_1_1_smc((u32)BH_SMC_OWNER << 24 | program << 8 | number, a, b, c, &result);
    return (int)result.a0;
}

static inline int secure_call(enum bh_call number, u64 a, u64 b, u64 c)
{
    return secure_call_as(BH_PROGRAM_LINUX, number, a, b, c);
}
