/* SPDX-License-Identifier: GPL-2.0 */
/* What a driver is written against to run in the jar: see docs/jar.md. The build picks the form,
 * confined or plain. In the plain one every crossing is a call or a store, and nothing is checked.
 *
 * A wrapped function, and all that it calls but through an import, runs inside. It reads any kernel
 * memory, and writes only its stack and the pool: not its own globals, and no user memory. The rest
 * of the module is its boundary, which runs outside and is trusted: init, exit, and each `before`
 * and `after`. JAR_DRIVER, the wraps and the imports are in one file.
 *
 *   JAR_DRIVER(pool_bytes, stacks);       first. A call under way takes one of at most 64 stacks
 *   module_jar_driver(init, exit);        for module_init and module_exit
 *
 *   JAR_WRAP(type, function, (types), fallback, before, after);
 *   JAR_WRAP_VOID(function, (types), before, after);
 *       Define function_wrapper, to hand to the kernel. If the driver is stopped, or has no stack
 *       left, `after` finds `failed` set and `fallback` in `result`.
 *   JAR_IMPORT(type, function, (types), before, after);
 *   JAR_IMPORT_VOID(function, (types), before, after);
 *       Define function_import, to call from inside. One that sleeps must JAR_REQUIRE that it may.
 *       One that masks interrupts must JAR_GIVE an object whose release unmasks them.
 *   JAR_IMPORT_MASKING();
 *       Defines such imports of the two functions below that mask and restore interrupts.
 *
 * There are up to six types, integers or pointers. `before` and `after` are statements, perhaps
 * none, that see arg0 to arg5. `after` may change `result`. They keep the call's allowlist:
 *
 *   JAR_ALLOW(address, bytes);            checked writes may land here
 *   JAR_GIVE(object, kind);               the driver holds this, which lets it write nothing
 *   JAR_PURGE(address, bytes);            forget each range and object that this overlaps
 *   JAR_CHECK(address, bytes);            stop the driver unless this is allowed, or its own memory
 *   JAR_CHECK_HELD(object, kind);         ... unless it holds this, as that kind
 *   JAR_REQUIRE(condition);               ... unless this is true
 *
 *   JAR_KIND(kind, release);
 *       `void release(void *)`, unless NULL, gets each such object still held when the call ends.
 *
 * Inside only:
 *
 *   JAR_WRITE(place, operator, value);    as JAR_WRITE(dev->mtu, =, 9000) or JAR_WRITE(*count, ++)
 *   jar_copy(to, from, bytes);            a checked write of any length
 *
 * Outside only, as the scan refuses what local_irq_save and spin_lock_irqsave expand to:
 *
 *   was_masked = jar_mask_interrupts();
 *   jar_restore_interrupts(was_masked);
 *
 * On either side:
 *
 *   jar_alloc(bytes), jar_free(address)   zeroed memory of the pool, or NULL. Neither sleeps
 *   jar_stopped() */
#pragma once
#include <linux/module.h>
#include <linux/types.h>

struct jar_kind {
    void (*release)(void *object);
};

#define JAR_KIND(kind, release) static const struct jar_kind kind __maybe_unused = {release}

/* JAR_EACH(f, (a, b)) is `, f(a, 0), f(b, 1)`, and JAR_LIST is that without its first comma. */
#define JAR_EACH(f, types) JAR_APPLY(JAR_EACH_0, f, JAR_BARE types)
#define JAR_LIST(f, types) JAR_REST(JAR_EACH(f, types))
#define JAR_PARAMETERS(types) JAR_OR_VOID(JAR_LIST(JAR_PARAMETER, types))

#define JAR_BARE(...) __VA_ARGS__
#define JAR_APPLY(macro, ...) macro(__VA_ARGS__)
#define JAR_REST(...) JAR_BUT_FIRST(__VA_ARGS__)
#define JAR_BUT_FIRST(first, ...) __VA_ARGS__
#define JAR_FIRST(first, ...) first
#define JAR_OR_VOID(...) __VA_ARGS__ JAR_FIRST(__VA_OPT__(, ) void)
#define JAR_EACH_0(f, ...) __VA_OPT__(JAR_EACH_1(f, __VA_ARGS__))
#define JAR_EACH_1(f, type, ...) , f(type, 0) __VA_OPT__(JAR_EACH_2(f, __VA_ARGS__))
#define JAR_EACH_2(f, type, ...) , f(type, 1) __VA_OPT__(JAR_EACH_3(f, __VA_ARGS__))
#define JAR_EACH_3(f, type, ...) , f(type, 2) __VA_OPT__(JAR_EACH_4(f, __VA_ARGS__))
#define JAR_EACH_4(f, type, ...) , f(type, 3) __VA_OPT__(JAR_EACH_5(f, __VA_ARGS__))
#define JAR_EACH_5(f, type, ...) , f(type, 4) __VA_OPT__(JAR_EACH_6(f, __VA_ARGS__))
#define JAR_EACH_6(f, type) , f(type, 5)
#define JAR_PARAMETER(type, n) type arg##n
#define JAR_ARGUMENT(type, n) arg##n

#include <jar_form.h>

static inline void jar_unmask(void *unused)
{
    jar_restore_interrupts(false);
}

/* A driver can unmask only what it has masked. */
#define JAR_IMPORT_MASKING()                                                                       \
    JAR_KIND(jar_masked, jar_unmask);                                                              \
    JAR_IMPORT(bool, jar_mask_interrupts, (), , if (!result) JAR_GIVE(&jar_masked, jar_masked))    \
    JAR_IMPORT_VOID(jar_restore_interrupts, (bool),                                                \
                    if (!arg0) JAR_CHECK_HELD(&jar_masked, jar_masked),                            \
                    if (!arg0) JAR_PURGE(&jar_masked, 1))
