// SPDX-License-Identifier: GPL-2.0
/* A driver's ordinary bugs. */
#include <linux/slab.h>

#include "exerciser.h"

static noinline void fill(volatile char *memory, size_t bytes)
{
    while (bytes--)
        *memory++ = 'x';
}

static noinline void warn(void)
{
    WARN_ON(1);
    pr_info("went on\n");
}

static noinline void bug(void)
{
    BUG();
}

static noinline void write_code(void)
{
    fill((char *)warn, 1);
}

static noinline void write_constant(void)
{
    fill((char *)"constant", 1);
}

static noinline void call(const void *address)
{
    OPTIMIZER_HIDE_VAR(address);
    ((void (*)(void))address)();
    barrier();
}

static noinline void call_data(void)
{
    static u32 instruction = 0xd65f03c0;
    call(&instruction);
}

static noinline void call_midway(void)
{
    call((char *)warn + 8);
}

static noinline void call_past_text(void)
{
    call((char *)warn + SZ_256K);
}

static noinline void jump_out(void)
{
    asm volatile("br %0" ::"r"(0x10000UL));
}

static noinline void tail_call_midway(void)
{
    asm volatile("mov x16, %0; br x16" ::"r"((char *)warn + 12) : "x16");
}

static noinline void smash_stack(void)
{
    char buffer[8];
    fill(buffer, sizeof(buffer) + 4);
}

static noinline void overrun_heap(void)
{
    fill(kmalloc(SZ_8K, GFP_KERNEL), SZ_8K + 16);
    kfree(kmalloc(SZ_16K, GFP_KERNEL));
}

static noinline void free_twice(void)
{
    void *volatile memory = kmalloc(16, GFP_KERNEL);
    kfree(memory);
    kfree(memory); // NOLINT(clang-analyzer-unix.Malloc): that is the trouble
}

static noinline void deadlock(void)
{
    static DEFINE_MUTEX(mutex);
    mutex_lock(&mutex);
    mutex_lock(&mutex);
}

bool make_trouble(struct i2c_client *client, const char *name)
{
#define TROUBLE(function)                                                                          \
    {                                                                                              \
#function "\n", function                                                                   \
    }
    static const struct {
        const char *name;
        void (*make)(void);
    } troubles[] = {
        TROUBLE(warn),
        TROUBLE(bug),
        TROUBLE(write_code),
        TROUBLE(write_constant),
        TROUBLE(call_data),
        TROUBLE(call_midway),
        TROUBLE(call_past_text),
        TROUBLE(jump_out),
        TROUBLE(smash_stack),
        TROUBLE(overrun_heap),
        TROUBLE(free_twice),
        TROUBLE(deadlock),
        TROUBLE(tail_call_midway),
    };
    for (size_t index = 0; index < ARRAY_SIZE(troubles); index++) {
        if (!strcmp(name, troubles[index].name)) {
            troubles[index].make();
            return true;
        }
    }
    return false;
}
