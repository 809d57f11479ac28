/* SPDX-License-Identifier: GPL-2.0 */
/* bulkhead_jar.h for a confined driver. */
#pragma once
#include <linux/instruction_pointer.h>
#include <linux/minmax.h>
#include <linux/string.h>

#include "jar_call.h"

#define JAR_CONFINED 1
#define JAR_PIECE_BYTES 512 /* by which jar_copy takes what is not the driver's own */

void *jar_alloc(size_t bytes);
void jar_free(void *address);
void jar_copy(void *to, const void *from, size_t bytes);
bool jar_stopped(void);
bool jar_mask_interrupts(void);
void jar_restore_interrupts(bool was_masked);

/* The table of imports is read-only. Subsections put its entries between its two labels. */
#define JAR_IN_TABLE(subsection, text)                                                             \
    asm(".pushsection .rodata.jar_imports, " #subsection ", \"a\"\n.balign 8\n" text               \
        "\n.popsection")

#define JAR_DRIVER(pool_size, stacks)                                                              \
    static_assert((stacks) > 0 && (stacks) <= JAR_MOST_STACKS);                                    \
    JAR_IN_TABLE(0, ".globl jar_imports; jar_imports:");                                           \
    JAR_IN_TABLE(2, ".globl jar_imports_end; jar_imports_end:");                                   \
    extern const char jar_imports[], jar_imports_end[];                                            \
    static struct jar_driver jar_driver = {                                                        \
        .imports = jar_imports,                                                                    \
        .imports_end = jar_imports_end,                                                            \
        .stack_count = (stacks),                                                                   \
        .pool_bytes = (pool_size),                                                                 \
        .module = THIS_MODULE,                                                                     \
    };                                                                                             \
    JAR_CROSSING(void *, jar_alloc, (size_t), return (unsigned long)jar_alloc(arg0))               \
    JAR_CROSSING(void, jar_free, (void *), jar_pool_free(&jar_driver, arg0, jar_call->pc))         \
    JAR_CROSSING(void, jar_copy, (void *, const void *, size_t),                                   \
                 jar_checked_copy(jar_call, arg0, arg1, arg2))                                     \
    void *jar_alloc(size_t bytes)                                                                  \
    {                                                                                              \
        return jar_is_inside() ? jar_alloc_import(bytes) : jar_pool_alloc(&jar_driver, bytes);     \
    }                                                                                              \
    void jar_free(void *address)                                                                   \
    {                                                                                              \
        jar_is_inside() ? jar_free_import(address)                                                 \
                        : jar_pool_free(&jar_driver, address, _RET_IP_);                           \
    }                                                                                              \
    void jar_copy(void *to, const void *from, size_t bytes)                                        \
    {                                                                                              \
        char piece[JAR_PIECE_BYTES] __attribute__((uninitialized));                                \
        if (bytes && jar_is_in_area((unsigned long)from))                                          \
            return jar_copy_import(to, from, bytes);                                               \
        for (size_t at = 0, step; at < bytes; at += step) {                                        \
            step = min(bytes - at, sizeof(piece));                                                 \
            jar_copy_import(to + at, memcpy(piece, from + at, step), step);                        \
        }                                                                                          \
    }                                                                                              \
    bool jar_stopped(void)                                                                         \
    {                                                                                              \
        return READ_ONCE(jar_driver.cause) != JAR_RUNNING;                                         \
    }

#define module_jar_driver(init, exit)                                                              \
    static int __init jar_driver_init(void)                                                        \
    {                                                                                              \
        int error = jar_attach(&jar_driver);                                                       \
        if (!error && (error = init()) < 0)                                                        \
            jar_detach(&jar_driver);                                                               \
        return error;                                                                              \
    }                                                                                              \
    static void __exit jar_driver_exit(void)                                                       \
    {                                                                                              \
        exit();                                                                                    \
        jar_detach(&jar_driver);                                                                   \
    }                                                                                              \
    module_init(jar_driver_init);                                                                  \
    module_exit(jar_driver_exit)

#define JAR_ALLOW(address, bytes) jar_allow(jar_call, (unsigned long)(address), bytes)
#define JAR_GIVE(object, kind) jar_give(jar_call, (void *)(object), &(kind))
#define JAR_PURGE(address, bytes) jar_purge(jar_call, (unsigned long)(address), bytes)
#define JAR_CHECK(address, bytes)                                                                  \
    JAR_STOP_UNLESS(jar_may_write(jar_call, (unsigned long)(address), bytes), address)
#define JAR_CHECK_HELD(object, kind) JAR_STOP_UNLESS(jar_holds(jar_call, object, &(kind)), object)
#define JAR_REQUIRE(condition) JAR_STOP_UNLESS(condition, 0)

#define JAR_STOP_UNLESS(condition, address)                                                        \
    do {                                                                                           \
        if (unlikely(!(condition))) {                                                              \
            jar_stop(&jar_driver, JAR_FAILED_CHECK, (unsigned long)(address), jar_call->pc);       \
            goto jar_refused;                                                                      \
        }                                                                                          \
    } while (0)

#define JAR_WRITE(place, operator, ...)                                                            \
    do {                                                                                           \
        __auto_type jar_place = &(place);                                                          \
        union {                                                                                    \
            u64 word;                                                                              \
            typeof(*jar_place) value;                                                              \
        } jar_new = {0};                                                                           \
        static_assert(__native_word(*jar_place), "too long for JAR_WRITE: use jar_copy");          \
        if (sizeof(#operator) != sizeof("="))                                                      \
            jar_new.value = *jar_place;                                                            \
        jar_new.value operator __VA_ARGS__;                                                        \
        jar_write(sizeof(*jar_place), 0, jar_place, jar_new.word);                                 \
    } while (0)

/* Values cross as whole words, and are narrowed on arrival: the ABI would trust their top bits. */
#define JAR_AS_WORD(type, n) (unsigned long)arg##n
#define JAR_WORD(type, n) unsigned long word##n
#define JAR_FROM_WORD(type, n) (type) word##n

#define JAR_ENTRY(type, function, types, inside, fallback, before, outcome, after, result)         \
    static notrace unsigned long function##_inside(long x0, long x1 JAR_EACH(JAR_WORD, types))     \
    {                                                                                              \
        inside;                                                                                    \
        return 0;                                                                                  \
    }                                                                                              \
    static __maybe_unused __no_stack_protector type function##_wrapper(JAR_PARAMETERS(types))      \
    {                                                                                              \
        struct jar_call jar_call[1] __attribute__((uninitialized));                                \
        jar_begin(jar_call, &jar_driver);                                                          \
        {                                                                                          \
            before;                                                                                \
            struct jar_outcome jar_outcome =                                                       \
                jar_enter(jar_call, function##_inside JAR_EACH(JAR_AS_WORD, types));               \
            const bool failed __maybe_unused = jar_outcome.failed;                                 \
            outcome;                                                                               \
            after;                                                                                 \
            jar_end(jar_call);                                                                     \
            return result;                                                                         \
        }                                                                                          \
    jar_refused:                                                                                   \
        __maybe_unused;                                                                            \
        jar_end(jar_call);                                                                         \
        return fallback;                                                                           \
    }

#define JAR_WRAP(type, function, types, fallback, before, after)                                   \
    JAR_ENTRY(type, function, types,                                                               \
              return (unsigned long)function(JAR_LIST(JAR_FROM_WORD, types)), fallback, before,    \
              type result = failed ? (fallback) : (type)jar_outcome.value, after, result)
#define JAR_WRAP_VOID(function, types, before, after)                                              \
    JAR_ENTRY(void, function, types, function(JAR_LIST(JAR_FROM_WORD, types)), , before, , after, )

#define JAR_CROSSING(type, name, types, ...)                                                       \
    static __always_inline unsigned long name##_checked(                                           \
        struct jar_call *jar_call JAR_EACH(JAR_PARAMETER, types))                                  \
    {                                                                                              \
        {                                                                                          \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    jar_refused:                                                                                   \
        __maybe_unused;                                                                            \
        return 0;                                                                                  \
    }                                                                                              \
    static __used notrace unsigned long name##_outside(struct jar_call *jar_call,                  \
                                                       long x1 JAR_EACH(JAR_WORD, types))          \
    {                                                                                              \
        return name##_checked(jar_call JAR_EACH(JAR_FROM_WORD, types));                            \
    }                                                                                              \
    JAR_IN_TABLE(1, #name "_entry: .quad " #name "_outside");                                      \
    extern const char name##_entry[];                                                              \
    static __always_inline __maybe_unused type name##_import(JAR_PARAMETERS(types))                \
    {                                                                                              \
        (void)jar_driver; /* whose table is in this file alone */                                  \
        return (type)jar_leave(name##_entry, 0 JAR_EACH(JAR_AS_WORD, types));                      \
    }

#define JAR_IMPORT(type, function, types, before, after)                                           \
    JAR_CROSSING(type, function, types, before;                                                    \
                 type result = function(JAR_LIST(JAR_ARGUMENT, types)); after;                     \
                 return (unsigned long)result)
#define JAR_IMPORT_VOID(function, types, before, after)                                            \
    JAR_CROSSING(void, function, types, before; function(JAR_LIST(JAR_ARGUMENT, types)); after)
