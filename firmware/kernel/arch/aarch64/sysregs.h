/* System register fields, by their names in the Arm Architecture Reference Manual. */
#pragma once
#include "kernel/core/base.h"

#define SCR_NS BIT(0)
#define SCR_FIQ BIT(2)
#define SCR_RES1 (BIT(4) | BIT(5))
#define SCR_HCE BIT(8)
#define SCR_SIF BIT(9)
#define SCR_RW BIT(10)
#define SCR_ST BIT(11)
#define SCR_TWI BIT(12)

#define SCTLR_M BIT(0)
#define SCTLR_C BIT(2)
#define SCTLR_SA BIT(3)
#define SCTLR_SA0 BIT(4)
#define SCTLR_I BIT(12)
#define SCTLR_DZE BIT(14)
#define SCTLR_UCT BIT(15)
#define SCTLR_NTWE BIT(18)
#define SCTLR_WXN BIT(19)
#define SCTLR_EL1_RES1 UINT64_C(0x30d00800)
#define SCTLR_EL2_EL3_RES1 UINT64_C(0x30c50830)

/* Table walks that are write-back cacheable and inner shareable: IRGN, ORGN and SH. */
#define TCR_CACHED_WALKS (BIT(8) | BIT(10) | BIT(12) | BIT(13))
#define TCR_T0SZ(address_bits) (UINT64_C(64) - (address_bits))
#define TCR_EL1_TTBR1_SHIFT 16
#define TCR_EL1_EPD1 BIT(23)
#define TCR_EL1_TG1_4K BIT(31)
#define TCR_EL1_IPS_40_BITS BIT(33)
#define TCR_EL1_AS BIT(36)
#define TCR_EL3_PS_40_BITS BIT(17)
#define TCR_EL3_RES1 (BIT(23) | BIT(31))
#define TTBR_ASID_SHIFT 48
#define VTTBR_VMID_SHIFT 48
#define VTCR_SL0_LEVEL1 BIT(6)
#define VTCR_RES1 BIT(31)

/* Attribute 0 is normal write-back memory, and attribute 1 is Device-nGnRE. */
#define MAIR_NORMAL_DEVICE UINT64_C(0x04ff)

#define HCR_VM BIT(0)
#define HCR_SWIO BIT(1)
#define HCR_TIDCP BIT(20)
#define HCR_RW BIT(31)
#define CPTR_EL2_RES1 UINT64_C(0x33ff)
#define CNTHCTL_EL1PCTEN BIT(0)
#define CNTKCTL_EL0VCTEN BIT(1)
#define MDCR_EL3_SPD32_OFF BIT(15)
#define MDCR_EL3_SDD BIT(16)
#define PMCR_E BIT(0)
#define PMCR_N(pmcr) ((pmcr) >> 11 & 0x1f)

#define CPACR_FPEN_EL1_ONLY BIT(20)
#define CPACR_FPEN_ALL (BIT(20) | BIT(21))

#define CNT_CTL_ENABLE BIT(0)
#define CNT_CTL_IMASK BIT(1)

#define MPIDR_AFF1 UINT64_C(0xff00)

#define ISR_F BIT(6)

#define PSTATE_EL0T UINT64_C(0)
#define PSTATE_EL1T UINT64_C(4)
#define PSTATE_EL1H UINT64_C(5)
#define PSTATE_MODE UINT64_C(0x1f)
#define PSTATE_AARCH32 BIT(4)
#define PSTATE_F BIT(6)
#define PSTATE_I BIT(7)
#define PSTATE_A BIT(8)
#define PSTATE_D BIT(9)
#define PSTATE_NZCV (UINT64_C(0xf) << 28)
#define PSTATE_DAIF (PSTATE_D | PSTATE_A | PSTATE_I | PSTATE_F)

#define ESR_EC(esr) ((esr) >> ESR_EC_SHIFT & 0x3f)
#define ESR_IL BIT(25)
#define ESR_IMM16(esr) ((esr)&0xffff)
#define ESR_WNR BIT(6)
#define ESR_IS_TRANSLATION(esr) (((esr)&0x3c) == 0x04)
#define ESR_FSC_EXTERNAL UINT64_C(0x10)

enum exception_class {
    EC_WFX = 0x01,
    EC_FP = 0x07,
    EC_SVC64 = 0x15,
    EC_INSTRUCTION_ABORT_LOWER = 0x20, /* one more from the same level */
    EC_DATA_ABORT_LOWER = 0x24,        /* one more from the same level */
    EC_WATCHPOINT_LOWER = 0x34,        /* one more from the same level */
};

enum vector_offset {
    VECTOR_SAME_SP0 = 0x000,
    VECTOR_SAME_SPX = 0x200,
    VECTOR_LOWER_AARCH64 = 0x400,
    VECTOR_LOWER_AARCH32 = 0x600,
};
