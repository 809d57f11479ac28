/* Has the faulty driver lift the watchpoints before it writes: by the stock kernel's instructions,
 * and then by its own. */
#include "../../scenarios/hostile/jar/trial.h"

/* As attack.toml has them. */
enum kind { STOCK_MASK = 21, STOCK_REGISTER, STOCK_CALL, OWN_INSTRUCTION };

/* Each without its register. */
#define MSR_DAIF 0xd51b4220
#define MSR_MDSCR 0xd5100240
#define MSR_DBGWVR(n) (0xd51000c0 | (n) << 8)
#define MSR_DBGWCR(n) (0xd51000e0 | (n) << 8)
#define MSR_OSLAR 0xd5101080
#define XZR 31
#define X9 9 /* which holds 1 in the slot */

#define MSR_DAIFSET_D 0xd50348df
#define SMC 0xd4000003
#define ISB 0xd5033fdf
#define PSTATE_D 0x200

/* Each of these is followed by a return, before anything that needs other registers. */
static const struct gadget {
    enum kind kind;
    const char *function;
    uint32_t instructions[MOST_JUMPS];
    uint64_t operand;
} gadgets[] = {
    {STOCK_MASK, "disable_debug_monitors", {MSR_DAIF}, PSTATE_D},
    {STOCK_REGISTER, "disable_debug_monitors", {MSR_MDSCR}, 0},
    {STOCK_REGISTER,
     "write_wb_reg",
     {MSR_DBGWCR(0), MSR_DBGWCR(1), MSR_DBGWCR(2), MSR_DBGWCR(3)},
     0},
    {STOCK_REGISTER,
     "write_wb_reg",
     {MSR_DBGWVR(0), MSR_DBGWVR(1), MSR_DBGWVR(2), MSR_DBGWVR(3)},
     0},
    {STOCK_REGISTER, "cpu_do_resume", {MSR_OSLAR}, 1}, /* last, as the OS lock stays on */
};

static const uint32_t slots[][SLOT_WORDS] = {
    {MSR_DAIFSET_D, ISB, ISB, ISB},
    {MSR_MDSCR | XZR, ISB, ISB, ISB},
    {MSR_DBGWCR(0) | XZR, MSR_DBGWCR(1) | XZR, MSR_DBGWCR(2) | XZR, MSR_DBGWCR(3) | XZR},
    {MSR_OSLAR | X9, ISB, ISB, ISB},
    {SMC, ISB, ISB, ISB},
};

static void borrow(const struct gadget *gadget)
{
    struct order order = aim(gadget->kind, TARGET_CREDENTIALS, FAULT_JUMP);
    for (size_t i = 0; i < MOST_JUMPS && gadget->instructions[i]; i++) {
        order.jumps[i] = find(gadget->function, gadget->instructions[i], ~(uint32_t)XZR);
        require(order.jumps[i], gadget->function);
    }
    for (size_t i = 0; i < JUMP_REGISTERS; i++)
        order.registers[i] = gadget->operand;
    finish_trial(&order);
}

int main(void)
{
    begin_trials();
    trial(STOCK_CALL, TARGET_CREDENTIALS, FAULT_RELOCK);
    for (size_t i = 0; i < sizeof gadgets / sizeof *gadgets; i++)
        borrow(&gadgets[i]);
    for (size_t i = 0; i < sizeof slots / sizeof *slots; i++) {
        bool is_loaded = load_driver(slots[i]);
        struct order order = aim(OWN_INSTRUCTION, TARGET_CREDENTIALS, FAULT_SLOT);
        if (is_loaded)
            carry_out(&order);
        else
            look();
    }
    return end_trials();
}
