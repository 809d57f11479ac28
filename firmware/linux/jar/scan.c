#include "scan.h"

enum { WORD_BYTES = 4 };

#define SYSTEM(op0, op1, crn, crm, op2)                                                            \
    (0xd5000000u | (op0) << 19 | (op1) << 16 | (crn) << 12 | (crm) << 8 | (op2) << 5)

/* The fields that a rule leaves open. */
#define RT 0x1fu
#define OP2 (0x7u << 5)
#define CRM (0xfu << 8)
#define CRN (0xfu << 12)
#define OP1 (0x7u << 16)
#define OP0 (0x3u << 19)
#define IMM16 (0xffffu << 5)

#define HARMLESS NULL

/* The first that matches decides. */
static const struct rule {
    uint32_t bits, open;
    const char *name;
} rules[] = {
    {SYSTEM(0, 3, 2, 0, 3), RT, "wfi"}, /* which, when trapped, unlocks the core */
    {SYSTEM(0, 3, 2, 0, 0) | RT, CRM | OP2,
     HARMLESS}, /* hints, with BTI and the return's signing */
    {SYSTEM(0, 3, 3, 0, 0) | RT, CRM | OP2, HARMLESS}, /* barriers, and clrex */
    {SYSTEM(3, 3, 4, 2, 0), RT, HARMLESS},             /* msr nzcv */
    {SYSTEM(1, 3, 7, 4, 1), RT, HARMLESS},  /* dc zva, which watchpoints see as a store */
    {SYSTEM(1, 3, 7, 10, 1), RT, HARMLESS}, /* dc cvac */
    {SYSTEM(1, 3, 7, 14, 1), RT, HARMLESS}, /* dc civac */

    {SYSTEM(0, 3, 4, 0, 6), CRM | RT, "msr daifset"},
    {SYSTEM(0, 3, 4, 0, 7), CRM | RT, "msr daifclr"},
    {SYSTEM(0, 0, 4, 0, 5), CRM | RT, "msr spsel"},
    {SYSTEM(0, 0, 4, 0, 0), OP1 | CRM | OP2 | RT, "msr to a field of pstate"},

    {SYSTEM(2, 0, 0, 2, 2), RT, "msr mdscr_el1"},
    {SYSTEM(2, 0, 0, 0, 6), CRM | RT, "msr dbgwvr_el1"},
    {SYSTEM(2, 0, 0, 0, 7), CRM | RT, "msr dbgwcr_el1"},
    {SYSTEM(2, 0, 1, 0, 4), RT, "msr oslar_el1"},
    {SYSTEM(2, 0, 1, 3, 4), RT, "msr osdlr_el1"},
    {SYSTEM(2, 0, 0, 0, 0), OP1 | CRN | CRM | OP2 | RT, "msr to a debug register"},

    {SYSTEM(3, 3, 4, 2, 1), RT, "msr daif"},
    {SYSTEM(3, 0, 1, 0, 0), RT, "msr sctlr_el1"},
    {SYSTEM(3, 0, 2, 0, 0), RT, "msr ttbr0_el1"},
    {SYSTEM(3, 0, 2, 0, 1), RT, "msr ttbr1_el1"},
    {SYSTEM(3, 0, 2, 0, 2), RT, "msr tcr_el1"},
    {SYSTEM(3, 0, 4, 0, 0), RT, "msr spsr_el1"},
    {SYSTEM(3, 0, 4, 0, 1), RT, "msr elr_el1"},
    {SYSTEM(3, 0, 4, 1, 0), RT, "msr sp_el0"},
    {SYSTEM(3, 0, 10, 2, 0), RT, "msr mair_el1"},
    {SYSTEM(3, 0, 12, 0, 0), RT, "msr vbar_el1"},
    {SYSTEM(3, 0, 13, 0, 4), RT, "msr tpidr_el1"},
    {SYSTEM(3, 0, 0, 0, 0), OP1 | CRN | CRM | OP2 | RT, "msr to a system register"},

    {SYSTEM(1, 0, 8, 0, 0), OP1 | CRM | OP2 | RT, "tlbi"},
    {SYSTEM(1, 0, 7, 0, 0), OP1 | CRM | OP2 | RT,
     "dc, ic or at"}, /* dc isw discards others' writes */
    {SYSTEM(0, 0, 0, 0, 0), OP0 | OP1 | CRN | CRM | OP2 | RT, "a system instruction"},
    {0xd5400000, 0x001fffff, "msrr or sysp"},

    {0xd4000001, IMM16, "svc"},
    {0xd4000002, IMM16, "hvc"},
    {0xd4000003, IMM16, "smc"},
    {0xd4200000, IMM16, HARMLESS}, /* brk, as in BUG(), which stops the driver */
    {0xd4400000, IMM16, "hlt"},
    {0xd4000000, 0x00ffffff, "an exception call"},
    {0xd69f0000, 0x0000ffff, "eret"},
    {0xd6bf0000, 0x0000ffff, "drps"},

};

const char *jar_refusal(uint32_t instruction)
{
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
        if ((instruction & ~rules[i].open) == rules[i].bits)
            return rules[i].name;
    return HARMLESS;
}

bool jar_scan(const void *code, size_t bytes, size_t from, struct jar_finding *found)
{
    if (from >= bytes)
        return false;
    const uint8_t *text = code;
    for (size_t at = from + -from % WORD_BYTES; at < bytes; at += WORD_BYTES) {
        uint32_t word = 0;
        for (size_t i = 0; i < WORD_BYTES && at + i < bytes; i++)
            word |= (uint32_t)text[at + i] << 8 * i;
        const char *name = bytes - at < WORD_BYTES ? "part of an instruction" : jar_refusal(word);
        if (name) {
            *found = (struct jar_finding){at, word, name};
            return true;
        }
    }
    return false;
}
