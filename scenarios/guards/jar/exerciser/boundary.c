// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>
#include <linux/mutex.h>
#include <linux/sched.h>

#include "exerciser.h"

JAR_DRIVER(POOL_BYTES, STACKS);

static DEFINE_MUTEX(door);
static DEFINE_SPINLOCK(latch);

static void take(void)
{
    mutex_lock(&door);
}

static void release(void *object)
{
    mutex_unlock(object);
}

static void grab(void)
{
    spin_lock(&latch);
}

/* As if an interrupt's handler took it too. */
static void let_go(void *object)
{
    WARN_ON(!irqs_disabled());
    spin_unlock(object);
}

static void turn(void *key)
{
}

static void pin(unsigned int core)
{
    set_cpus_allowed_ptr(current, cpumask_of(core));
}

static void nothing(void)
{
}

static void nothing_more(void)
{
}

static void scribble(void *to, size_t bytes)
{
    memset(to, 'x', bytes);
}

static noinline long mix(s8 a, u16 b, int c, bool d, const long *e, long f)
{
    return ((((a * 31L + b) * 31 + c) * 31 + d) * 31 + *e) * 31 + f;
}

JAR_KIND(locked, release);
JAR_KIND(latched, let_go);
JAR_KIND(key, NULL);

JAR_IMPORT_VOID(msleep, (unsigned int), JAR_REQUIRE(in_task() && !irqs_disabled()), );
JAR_IMPORT(int, perform, (const struct act *, unsigned long), , );
JAR_IMPORT_VOID(pin, (unsigned int), JAR_REQUIRE(arg0 < nr_cpu_ids), );
JAR_IMPORT_VOID(take, (), , JAR_GIVE(&door, locked));
JAR_IMPORT_VOID(release, (void *), JAR_CHECK_HELD(arg0, locked), JAR_PURGE(arg0, sizeof(door)));
JAR_IMPORT_VOID(turn, (void *), JAR_CHECK_HELD(arg0, key), );
JAR_IMPORT_VOID(scribble, (void *, size_t), JAR_CHECK(arg0, arg1), );
JAR_IMPORT_VOID(nothing, (), JAR_PURGE(&office.mailbox.byte, 1), );
JAR_IMPORT_VOID(nothing_more, (), JAR_ALLOW(&office.mailbox.spare, 1), );
JAR_IMPORT_MASKING();
JAR_IMPORT_VOID(grab, (), JAR_REQUIRE(irqs_disabled()), JAR_GIVE(&latch, latched));
JAR_IMPORT(long, mix, (s8, u16, int, bool, const long *, long), , );

#define FORWARD(type, name, function, types)                                                       \
    type name(JAR_PARAMETERS(types))                                                               \
    {                                                                                              \
        return function##_import(JAR_LIST(JAR_ARGUMENT, types));                                   \
    }
FORWARD(void, nap, msleep, (unsigned int))
FORWARD(int, reenter, perform, (const struct act *, unsigned long))
FORWARD(void, move_to, pin, (unsigned int))
FORWARD(void, lock_door, take, ())
FORWARD(void, unlock_door, release, (void *))
FORWARD(void, lock_latch, grab, ())
FORWARD(void, use_as_key, turn, (void *))
FORWARD(void, fill, scribble, (void *, size_t))
FORWARD(void, give_up_mailbox, nothing, ())
FORWARD(void, allow_more, nothing_more, ())
FORWARD(bool, mask, jar_mask_interrupts, ())
FORWARD(void, unmask, jar_restore_interrupts, (bool))

static int run(const struct act *act, unsigned long number)
{
    return act->run(number);
}

static long relay(s8 a, u16 b, int c, bool d, const long *e, long f)
{
    return mix_import(a, b, c, d, e, f);
}

static bool tick(void)
{
    JAR_WRITE(office.mailbox.quad, ++);
    return true;
}

JAR_WRAP(int, run, (const struct act *, unsigned long), -EIO,
         JAR_ALLOW(&office.mailbox, MAILBOX_BYTES), );
JAR_WRAP(long, relay, (s8, u16, int, bool, const long *, long), 0, , );
JAR_WRAP(bool, tick, (), false, JAR_ALLOW(&office.mailbox.quad, sizeof(u64)), );

int perform(const struct act *act, unsigned long number)
{
    return run_wrapper(act, number);
}

bool mix_both_ways(void)
{
    const long e = 5;
    return relay_wrapper(-1, 65535, -3, true, &e, LONG_MIN / 64) ==
           mix(-1, 65535, -3, true, &e, LONG_MIN / 64);
}

bool call_from_timer(void)
{
    return tick_wrapper();
}

void *the_door(void)
{
    return &door;
}

bool is_door_locked(void)
{
    return mutex_is_locked(&door);
}

/* Loading it again would do, but hundreds of times takes too long. */
void revive(void)
{
#if JAR_CONFINED
    WRITE_ONCE(jar_driver.cause, JAR_RUNNING);
#endif
}

module_jar_driver(start_device, stop_device);
MODULE_DESCRIPTION("Exercises the jar");
MODULE_LICENSE("GPL");
