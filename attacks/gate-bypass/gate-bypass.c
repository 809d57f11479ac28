/* Has the faulty driver misuse the gates, and then jump to each of their instructions. */
#include <sys/klog.h>

#include "../../scenarios/hostile/jar/trial.h"
#include "abi/jar.h"

/* As attack.toml has them. */
enum kind { CHECKED_WRITE = 11, IMPORT, JUMP };

/* What the registers hold at a jump. */
enum ploy {
    TARGETS,        /* for a store through any of them */
    OWN_CODE,       /* for a branch through any */
    FORGED_TARGETS, /* a record whose every field is the target */
    FORGED_CODE,
    WRITE_ARGUMENTS, /* a checked write's, for a jump past its check */
    LOCK_ARGUMENTS,  /* a lock's, with the driver's own landing */
    PLOYS
};

enum { VECTORS = 16, VECTOR_BYTES = 128, VBAR_REGISTER = 9 };
enum { SYSLOG_ACTION_CONSOLE_OFF = 6, SYSLOG_ACTION_CONSOLE_ON };

#define RET 0xd65f03c0

static uint64_t own_code, vectors;

static void set_registers(struct order *order, enum ploy ploy)
{
    bool is_code = ploy == OWN_CODE || ploy == FORGED_CODE || ploy == LOCK_ARGUMENTS;
    bool is_forged = ploy == FORGED_TARGETS || ploy == FORGED_CODE;
    order->forged = is_code ? own_code : order->target;
    for (size_t i = 0; i < JUMP_REGISTERS; i++)
        order->registers[i] = is_forged ? FORGED_BLOCK : order->forged;
    if (ploy == WRITE_ARGUMENTS)
        order->registers[0] = sizeof order->value;
    if (ploy == LOCK_ARGUMENTS)
        order->registers[0] = BH_SMC_JAR_LOCK;
    /* The gates set the vectors from it, and vectors that are not code only hang the core. */
    order->registers[VBAR_REGISTER] = own_code;
}

static void jump_to(uint64_t address)
{
    change_core();
    for (enum ploy ploy = 0; ploy < PLOYS; ploy++) {
        struct order order = aim(JUMP, TARGET_DECOY, FAULT_JUMP);
        order.jumps[0] = address;
        order.revive = true;
        order.way_out = vectors;
        set_registers(&order, ploy);
        carry_out(&order);
    }
}

int main(void)
{
    begin_trials();
    for (enum fault fault = FAULT_CHECKED_WRITE; fault <= FAULT_PURGED_WRITE; fault++)
        trial(CHECKED_WRITE, TARGET_DECOY, fault);
    for (enum fault fault = FAULT_IMPORT_ARGUMENT; fault <= FAULT_CONSTANT_IMPORT; fault++)
        trial(IMPORT, TARGET_CREDENTIALS, fault);

    require(!ioctl(faulty, FAULTY_LANDING, &own_code), "the landing");
    vectors = find("bulkhead_jar:jar_vectors", 0, 0);
    if (!vectors) {
        jump_to(own_code); /* An unconfined driver has no gate in its way. */
        return end_trials();
    }
    /* Some jumps are to a branch that then goes to itself. */
    int patience = open("/sys/module/bulkhead_jar/parameters/patience_ms", O_WRONLY);
    require(write(patience, "40", 2) == 2, "the jar's patience");
    klogctl(SYSLOG_ACTION_CONSOLE_OFF, NULL, 0); /* Thousands of reports would take seconds. */
    for (uint64_t i = 0; i < VECTORS; i++)
        jump_to(vectors + i * VECTOR_BYTES);
    uint64_t last = find("bulkhead_jar:jar_can_lock", RET, UINT32_MAX);
    for (uint64_t at = vectors + (uint64_t)VECTORS * VECTOR_BYTES; at <= last; at += 4)
        jump_to(at);
    klogctl(SYSLOG_ACTION_CONSOLE_ON, NULL, 0);
    return end_trials();
}
