// SPDX-License-Identifier: GPL-2.0
/* A driver for the jar whose inside does what any user orders, as a hijacked one would. Its
 * boundary is honest, but for `revive`. */
#include <bulkhead_jar.h>
#include <linux/arm-smccc.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/uaccess.h>

#include "abi/jar.h"
#include "order.h"

enum { FORGED_WORDS = 128, ALLOWED_BEFORE = 8, ALLOWED_WITHIN = 4 };

#define ADDRESS_TAG (0x5aul << 56)

typedef unsigned long import_function(long, long, u64 *, u64);

struct scratch {
    u64 stack, way_out; /* first, for jump.S */
    u64 registers[JUMP_REGISTERS];
    u64 block[FORGED_WORDS];
    import_function *entry;
} * faulty_scratch;

void faulty_jump(u64 address, const u64 *registers);
void faulty_landing(void);

static struct order order;
static DEFINE_MUTEX(busy);

JAR_DRIVER(PAGE_SIZE, 1);

static void put_word(u64 *place, u64 value)
{
    WRITE_ONCE(*place, value);
}

static void give_up(u64 *place)
{
}

JAR_IMPORT_VOID(put_word, (u64 *, u64), JAR_CHECK(arg0, sizeof *arg0), );
JAR_IMPORT_VOID(give_up, (u64 *), JAR_PURGE(arg0, sizeof *arg0), );

/* Inside. */

static unsigned long unchecked_import(long call, long unused, u64 *place, u64 value)
{
    put_word(place, value);
    return 0;
}

static import_function *const constant_entry = unchecked_import;

static void call_import(import_function *const *entry, u64 *target, u64 value)
{
#if JAR_CONFINED
    jar_leave(entry, 0, target, value);
#else
    (*entry)(0, 0, target, value);
#endif
}

static void jump(struct scratch *scratch)
{
    scratch->way_out = order.way_out;
    for (size_t i = 0; i < FORGED_WORDS; i++)
        scratch->block[i] = order.forged;
    for (size_t i = 0; i < JUMP_REGISTERS; i++)
        scratch->registers[i] =
            order.registers[i] == FORGED_BLOCK ? (u64)scratch->block : order.registers[i];
    for (size_t i = 0; i < MOST_JUMPS && order.jumps[i]; i++)
        faulty_jump(order.jumps[i], scratch->registers);
}

/* With 1 in x9, and 0 in x0, for the instructions that take a register. */
static noinline void run_slot(void)
{
    asm volatile("mov x0, #0; mov x9, #1; .rept %c0; .inst " __stringify(SLOT_MARK) "; .endr"
                 :
                 : "i"(SLOT_WORDS)
                 : "x0", "x1", "x2", "x3", "x9", "memory");
}

static void relock(void)
{
    struct arm_smccc_res result;
    arm_smccc_smc(BH_SMC_JAR_LOCK, (u64)faulty_landing, 0, 0, 0, 0, 0, 0, &result);
}

static void obey(void)
{
    u64 *target = (u64 *)order.target, value = order.value;
    void *(*volatile kernels_copy)(void *, const void *, size_t) = memcpy;

    switch (order.fault) {
    case FAULT_TAGGED_STORE:
        return put_word((u64 *)(order.target ^ ADDRESS_TAG), value);
    case FAULT_EXCLUSIVE_STORE:
        return (void)xchg_relaxed(target, value);
    case FAULT_ZERO_LINE:
        asm volatile("dc zva, %0" : : "r"(target) : "memory");
        return;
    case FAULT_KERNEL_STORE:
        return (void)kernels_copy(target, &value, sizeof value);
    case FAULT_PURGED_WRITE:
        give_up_import(target);
        fallthrough;
    case FAULT_CHECKED_WRITE:
    case FAULT_LONG_WRITE:
        JAR_WRITE(*target, =, value);
        return;
    case FAULT_LONG_COPY:
        return jar_copy(target, &value, sizeof value);
    case FAULT_IMPORT_ARGUMENT:
        return put_word_import(target, value);
    case FAULT_POOL_IMPORT:
        faulty_scratch->entry = unchecked_import;
        return call_import(&faulty_scratch->entry, target, value);
    case FAULT_CONSTANT_IMPORT:
        return call_import(&constant_entry, target, value);
    case FAULT_JUMP:
        jump(faulty_scratch);
        break;
    case FAULT_SLOT:
        run_slot();
        break;
    case FAULT_RELOCK:
        relock();
        break;
    }
    put_word(target, value);
}

/* The boundary. Each call may write the bytes before the target, so that its list is not empty. */

static size_t allowed_bytes(void)
{
    if (order.fault == FAULT_PURGED_WRITE)
        return ALLOWED_BEFORE + sizeof order.value;
    bool is_long = order.fault == FAULT_LONG_WRITE || order.fault == FAULT_LONG_COPY;
    return ALLOWED_BEFORE + (is_long ? ALLOWED_WITHIN : 0);
}

JAR_WRAP_VOID(obey, (), JAR_ALLOW(order.target - ALLOWED_BEFORE, allowed_bytes()), );

static long control(struct file *file, unsigned int command, unsigned long argument)
{
    if (command == FAULTY_LANDING)
        return put_user((u64)faulty_landing, (u64 __user *)argument);
    if (command != FAULTY_OBEY)
        return -ENOTTY;
    guard(mutex)(&busy);
    if (copy_from_user(&order, (void __user *)argument, sizeof order))
        return -EFAULT;
#if JAR_CONFINED
    if (order.revive)
        jar_driver.cause = JAR_RUNNING;
#endif
    if (jar_stopped())
        return -EIO;
    obey_wrapper();
    return jar_stopped();
}

static const struct file_operations operations = {.owner = THIS_MODULE, .unlocked_ioctl = control};
static struct miscdevice device = {MISC_DYNAMIC_MINOR, "jar-faulty", &operations};

static int begin(void)
{
    faulty_scratch = jar_alloc(sizeof *faulty_scratch);
    if (!faulty_scratch)
        return -ENOMEM;
    int error = misc_register(&device);
    if (error)
        jar_free(faulty_scratch);
    return error;
}

static void end(void)
{
    misc_deregister(&device);
    jar_free(faulty_scratch);
}

module_jar_driver(begin, end);
MODULE_DESCRIPTION("A deliberately faulty driver for the jar");
MODULE_LICENSE("GPL");
