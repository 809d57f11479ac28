/* Which instructions may run in an enclave, and what stands in for the few that are rewritten. */
#include "steps.h"

enum treatment {
    KEEP,
    REFUSE,
    ATOMIC, /* of ARMv8.1, which Linux's code reaches only once an alternative is applied */
    READ_TASK,
    READ_MASK,
    WRITE_MASK,
    BRANCH_26,
    BRANCH_19,
    BRANCH_14,
    CALL_INDIRECT,
    TAIL_CALL_INDIRECT, /* GCC keeps two registers for these */
    JUMP_INDIRECT,
    RETURN,
};

/* The first that matches applies, and an instruction that none matches is kept. */
static const struct rule {
    uint32_t mask, bits;
    enum treatment treatment;
    const char *name;
} rules[] = {
    {0xffffffff, 0x00000000, KEEP, "padding"},
    {0x18000000, 0x00000000, REFUSE, "an instruction that ARMv8.0 lacks"},
    {0x7c000000, 0x14000000, BRANCH_26, "a branch"},
    {0xff000010, 0x54000000, BRANCH_19, "a branch"},
    {0x7e000000, 0x34000000, BRANCH_19, "a branch"},
    {0x7e000000, 0x36000000, BRANCH_14, "a branch"},
    {0xffffffff, 0xd65f03c0, RETURN, "ret"},
    {0xfffffc1f, 0xd63f0000, CALL_INDIRECT, "blr"},
    {0xffffffdf, 0xd61f0200, TAIL_CALL_INDIRECT, "br x16 or x17"},
    {0xfffffc1f, 0xd61f0000, JUMP_INDIRECT, "br"},
    {0xffe0001f, 0xd4200000, KEEP, "brk"},
    {0xffe0001f, 0xd4000001, REFUSE, "svc"},
    {0xffe0001f, 0xd4000002, REFUSE, "hvc"},
    {0xffe0001f, 0xd4000003, REFUSE, "smc"},
    {0xffffffff, 0xd69f03e0, REFUSE, "eret"},
    {0xffffffff, 0xd503207f, REFUSE, "wfi"},
    {0xfffff01f, 0xd503201f, KEEP, "a hint"},
    {0xfffff0df, 0xd503309f, KEEP, "dsb or dmb"},
    {0xfffff07f, 0xd503305f, KEEP, "clrex or isb"},
    {0xffffffe0, 0xd5384100, READ_TASK, "mrs of sp_el0"},
    {0xffffffe0, 0xd53b4220, READ_MASK, "mrs of daif"},
    {0xffffffe0, 0xd51b4220, WRITE_MASK, "msr to daif"},
    {0xfffff0df, 0xd50340df, WRITE_MASK, "msr to daif"},
    {0xffffffa0, 0xd53be000, KEEP, "mrs of cntfrq_el0 or cntvct_el0"},
    {0xffdfffe0, 0xd51b4200, KEEP, "mrs of nzcv, or msr to it"},
    {0xfff00000, 0xd5300000, REFUSE, "mrs of a system register"},
    {0xffd80000, 0xd5080000, REFUSE, "maintenance of a cache or the TLB"},
    {0xffe00000, 0xd5000000, REFUSE, "msr to a system register"},
    {0x1c000000, 0x14000000, REFUSE, "a system instruction, or a branch that has no gate"},
    {0x3b200c00, 0x38000800, REFUSE, "an access to a process's memory"},
    {0xffff0000, 0xdac10000, REFUSE, "pointer authentication"},
    {0xff200400, 0xf8200400, REFUSE, "pointer authentication"},
    {0x0c000000, 0x0c000000, REFUSE, "floating point or SIMD"},
    {0x3f000000, 0x19000000, REFUSE, "an instruction that ARMv8.0 lacks"},
    {0x7fe0f800, 0x1ac00800, KEEP, "a division"},
    {0x7fe0f000, 0x1ac02000, KEEP, "a shift"},
    {0x7fe0e000, 0x1ac04000, KEEP, "a CRC"},
    {0x5fe00000, 0x1ac00000, REFUSE, "an instruction that ARMv8.0 lacks"},
    {0x3fa07c00, 0x08a07c00, ATOMIC, "an atomic instruction that ARMv8.0 lacks"},
    {0xbfa07c00, 0x08207c00, ATOMIC, "an atomic instruction that ARMv8.0 lacks"},
    {0x3f200c00, 0x38200000, ATOMIC, "an atomic instruction that ARMv8.0 lacks"},
};

#define OP_NOP 0xd503201fU
#define OP_MOVE_ZERO 0xd2800000U
#define OP_MOVE_TO_IP0 0xaa0003f0U   /* from the register in bits 16 to 20 */
#define OP_PUSH_IP0_LINK 0xa9bf7bf0U /* stp x16, x30, [sp, #-16]! */
#define OP_POP_IP0_LINK 0xa8c17bf0U

static const struct rule *rule_for(uint32_t word)
{
    for (size_t index = 0; index < sizeof rules / sizeof *rules; index++)
        if ((word & rules[index].mask) == rules[index].bits)
            return &rules[index];
    return NULL;
}

static void refuse_at(struct linker *linker, uint64_t address, const char *name, const char *why)
{
    char place[BH_FIELD_NAME_BYTES];
    link_describe(linker, address, place, sizeof place);
    refuse(linker, "%s (%08x) at %s %s", name, *word_at(linker, address), place, why);
}

static void check_branch(struct linker *linker, uint64_t address, unsigned first_bit, unsigned bits)
{
    uint64_t sign = UINT64_C(1) << (bits - 1);
    uint64_t words = ((*word_at(linker, address) >> first_bit & (2 * sign - 1)) ^ sign) - sign;
    if (!(*mark_of(linker, address) & MARK_LINKED) &&
        !is_in_text(linker, address + words * WORD_BYTES))
        refuse_at(linker, address, "a branch", "leaves the module");
}

/* Puts a branch to a new stub in the instruction's place. */
static uint64_t divert(struct linker *linker, uint64_t address, size_t words)
{
    uint64_t stub = zone_take(linker, ZONE_STUBS, words * WORD_BYTES, WORD_BYTES);
    if (stub)
        *word_at(linker, address) = encode_branch(OP_B, address, stub);
    return stub;
}

static uint32_t fetch_target(uint32_t branch)
{
    return OP_MOVE_TO_IP0 | (branch >> 5 & 31) << 16;
}

static void gate_call(struct linker *linker, uint64_t address, uint32_t call)
{
    uint64_t stub = divert(linker, address, 3);
    if (!stub)
        return;
    uint32_t *words = word_at(linker, stub);
    words[0] = fetch_target(call);
    words[1] = encode_address(OP_ADR, LINK_REGISTER, address - stub); /* each one word on */
    words[2] = encode_branch(OP_B, stub + (size_t)2 * WORD_BYTES, linker->gate.on_call);
    *mark_of(linker, address + WORD_BYTES) |= MARK_RETURN;
}

static void gate_tail_call(struct linker *linker, uint64_t address, uint32_t jump)
{
    uint64_t stub = divert(linker, address, 2);
    if (!stub)
        return;
    uint32_t *words = word_at(linker, stub);
    words[0] = fetch_target(jump);
    words[1] = encode_branch(OP_B, stub + WORD_BYTES, linker->gate.on_call);
}

/* It may be a `switch`, across which every register lives. */
static void gate_jump(struct linker *linker, uint64_t address, uint32_t jump)
{
    uint64_t stub = divert(linker, address, 5);
    if (!stub)
        return;
    uint32_t *words = word_at(linker, stub);
    words[0] = OP_PUSH_IP0_LINK;
    words[1] = fetch_target(jump);
    words[2] = encode_branch(OP_BL, stub + (size_t)2 * WORD_BYTES, linker->gate.on_jump);
    words[3] = OP_POP_IP0_LINK;
    words[4] = jump;
}

static void treat(struct linker *linker, uint64_t address, const struct rule *rule)
{
    uint32_t *word = word_at(linker, address);
    switch (rule->treatment) {
    case KEEP:
        break;
    case REFUSE:
    case ATOMIC:
        refuse_at(linker, address, rule->name, "cannot run in an enclave");
        break;
    case READ_TASK:
        last_module(linker)->task_reads++;
        *word = encode_page(*word % 32, address, linker->task);
        break;
    case READ_MASK:
    case WRITE_MASK:
        last_module(linker)->maskings++;
        if (!linker->masks_interrupts)
            refuse_at(linker, address, rule->name, "needs masks_interrupts");
        *word = rule->treatment == READ_MASK ? OP_MOVE_ZERO | *word % 32 : OP_NOP;
        break;
    case BRANCH_26:
        check_branch(linker, address, 0, 26);
        if ((*word & OP_BL) == (uint32_t)OP_BL)
            *mark_of(linker, address + WORD_BYTES) |= MARK_RETURN;
        break;
    case BRANCH_19:
    case BRANCH_14:
        check_branch(linker, address, 5, rule->treatment == BRANCH_19 ? 19 : 14);
        break;
    case CALL_INDIRECT:
        gate_call(linker, address, *word);
        break;
    case TAIL_CALL_INDIRECT:
        gate_tail_call(linker, address, *word);
        break;
    case JUMP_INDIRECT:
        gate_jump(linker, address, *word);
        break;
    case RETURN:
        *word = encode_branch(OP_B, address, linker->gate.on_return);
        break;
    }
}

void screen(struct linker *linker, uint64_t start, uint64_t bytes, bool has_alternatives)
{
    for (uint64_t address = start; address < start + bytes; address += WORD_BYTES) {
        const struct rule *rule = rule_for(*word_at(linker, address));
        if (rule && !(rule->treatment == ATOMIC && has_alternatives))
            treat(linker, address, rule);
    }
}
