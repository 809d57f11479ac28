/* SPDX-License-Identifier: GPL-2.0 */
/* bulkhead_jar.h for an ordinary driver, which needs no bulkhead-jar.ko. */
#pragma once
#include <linux/slab.h>
#include <linux/string.h>

#define JAR_CONFINED 0

#define JAR_DRIVER(pool_bytes, stacks) static_assert((stacks) > 0)
#define module_jar_driver(init, exit)                                                              \
    static int __init jar_driver_init(void)                                                        \
    {                                                                                              \
        return init();                                                                             \
    }                                                                                              \
    static void __exit jar_driver_exit(void)                                                       \
    {                                                                                              \
        exit();                                                                                    \
    }                                                                                              \
    module_init(jar_driver_init);                                                                  \
    module_exit(jar_driver_exit)

/* The compiler still sees the operands, so that both forms give the same warnings. */
#define JAR_UNUSED(a, b) ((void)(0 && (a) && (b)))
#define JAR_ALLOW(address, bytes) JAR_UNUSED((unsigned long)(address) + 1, (bytes) + 1)
#define JAR_PURGE(address, bytes) JAR_ALLOW(address, bytes)
#define JAR_CHECK(address, bytes) JAR_ALLOW(address, bytes)
#define JAR_GIVE(object, kind) JAR_ALLOW(object, sizeof(kind))
#define JAR_CHECK_HELD(object, kind) JAR_GIVE(object, kind)
#define JAR_REQUIRE(condition) JAR_UNUSED(condition, 1)

#define JAR_WRITE(place, operator, ...) ((void)((place) operator __VA_ARGS__))

#define JAR_PLAIN(type, name, function, types, before, after)                                      \
    static __maybe_unused type name(JAR_PARAMETERS(types))                                         \
    {                                                                                              \
        const bool failed __maybe_unused = false;                                                  \
        before;                                                                                    \
        type result = function(JAR_LIST(JAR_ARGUMENT, types));                                     \
        after;                                                                                     \
        return result;                                                                             \
    }

#define JAR_PLAIN_VOID(name, function, types, before, after)                                       \
    static __maybe_unused void name(JAR_PARAMETERS(types))                                         \
    {                                                                                              \
        const bool failed __maybe_unused = false;                                                  \
        before;                                                                                    \
        function(JAR_LIST(JAR_ARGUMENT, types));                                                   \
        after;                                                                                     \
    }

#define JAR_WRAP(type, function, types, fallback, before, after)                                   \
    JAR_PLAIN(type, function##_wrapper, function, types, before, after)
#define JAR_WRAP_VOID(function, types, before, after)                                              \
    JAR_PLAIN_VOID(function##_wrapper, function, types, before, after)
#define JAR_IMPORT(type, function, types, before, after)                                           \
    JAR_PLAIN(type, function##_import, function, types, before, after)
#define JAR_IMPORT_VOID(function, types, before, after)                                            \
    JAR_PLAIN_VOID(function##_import, function, types, before, after)

static inline void *jar_alloc(size_t bytes)
{
    return bytes ? kzalloc(bytes, GFP_ATOMIC | __GFP_NOWARN) : NULL;
}

static inline void jar_free(void *address)
{
    kfree(address);
}

static inline void jar_copy(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

static inline bool jar_stopped(void)
{
    return false;
}

static inline bool jar_mask_interrupts(void)
{
    bool was_masked = irqs_disabled();

    local_irq_disable();
    return was_masked;
}

static inline void jar_restore_interrupts(bool was_masked)
{
    if (!was_masked)
        local_irq_enable();
}
