/* SPDX-License-Identifier: GPL-2.0 */
/* What a driver's boundary shares with bulkhead-jar.ko. All of it lies under the watchpoints. */
#pragma once
#include <linux/compiler.h>
#include <linux/types.h>

#include "jar_layout.h"

enum jar_cause {
    JAR_RUNNING,
    JAR_WILD_WRITE,
    JAR_FAULT,
    JAR_INSTRUCTION,
    JAR_BAD_GATE,
    JAR_BAD_IMPORT,
    JAR_NOT_ALLOWED,
    JAR_FAILED_CHECK,
    JAR_LIST_FULL,
    JAR_BAD_FREE,
    JAR_STUCK,
    JAR_NO_LOCK,
};

/* Only the call that has the stack counts here, so that no count needs to be atomic. */
struct jar_stack {
    unsigned long top;
    unsigned long bit; /* in free_stacks */
    unsigned long calls, imports, writes, interrupts;
} __aligned(1 << JAR_STACK_RECORD_SHIFT);

struct jar_driver {
    unsigned long free_stacks;
    unsigned long cause; /* an enum jar_cause, which is set once */
    const void *imports, *imports_end;
    struct jar_stack *stacks;
    unsigned int stack_count;
    unsigned long pool, pool_bytes;
    struct module *module;
    struct jar_cell *cell;
};

/* On the kernel's stack, from a wrapper's start to its end. */
struct jar_call {
    struct jar_driver *driver;
    unsigned int range_count, held_count;
    struct jar_stack *stack;
    unsigned long pc;    /* from where the driver last left the jar, as far as it tells the truth */
    unsigned long ticks; /* that have interrupted it since it last slept */
    unsigned long last_jiffies, last_sleeps;
    struct jar_range {
        unsigned long start, bytes;
    } ranges[JAR_MOST_RANGES];
    struct jar_held {
        void *object;
        const struct jar_kind *kind;
    } held[JAR_MOST_HELD];
};

struct jar_outcome {
    unsigned long value, failed;
};

/* The gates. A crossing's own arguments start at the third, as the lock takes two registers. */
struct jar_outcome jar_enter(struct jar_call *call, void *function, ...);
unsigned long jar_leave(const void *import, unsigned long unused, ...);
void jar_write(unsigned long bytes, unsigned long unused, volatile void *to, u64 value);

int jar_attach(struct jar_driver *driver);
void jar_detach(struct jar_driver *driver);
void jar_stop(struct jar_driver *driver, enum jar_cause cause, unsigned long address,
              unsigned long pc);

void *jar_pool_alloc(struct jar_driver *driver, size_t bytes);
void jar_pool_free(struct jar_driver *driver, void *address, unsigned long pc);

bool jar_may_write(const struct jar_call *call, unsigned long start, size_t bytes);
void jar_checked_copy(struct jar_call *call, void *to, const void *from, size_t bytes);
void jar_release(struct jar_call *call);

static __always_inline bool jar_is_in_area(unsigned long address)
{
    return address >> JAR_AREA_SHIFT == JAR_AREA >> JAR_AREA_SHIFT;
}

static __always_inline bool jar_is_inside(void)
{
    return jar_is_in_area(current_stack_pointer);
}

static __always_inline void jar_begin(struct jar_call *call, struct jar_driver *driver)
{
    call->driver = driver;
    call->range_count = call->held_count = 0;
    call->stack = NULL;
    call->pc = 0;
}

static __always_inline void jar_end(struct jar_call *call)
{
    if (call->held_count)
        jar_release(call);
}

static __always_inline void jar_allow(struct jar_call *call, unsigned long start, size_t bytes)
{
    if (likely(call->range_count < JAR_MOST_RANGES))
        call->ranges[call->range_count++] = (struct jar_range){start, bytes};
    else
        jar_stop(call->driver, JAR_LIST_FULL, start, call->pc);
}

static __always_inline void jar_give(struct jar_call *call, void *object,
                                     const struct jar_kind *kind)
{
    if (likely(call->held_count < JAR_MOST_HELD)) {
        call->held[call->held_count++] = (struct jar_held){object, kind};
        return;
    }
    jar_stop(call->driver, JAR_LIST_FULL, (unsigned long)object, call->pc);
    if (kind->release)
        kind->release(object);
}

static __always_inline bool jar_holds(const struct jar_call *call, const void *object,
                                      const struct jar_kind *kind)
{
    for (unsigned int i = 0; i < call->held_count; i++)
        if (call->held[i].object == object && call->held[i].kind == kind)
            return true;
    return false;
}

static inline void jar_purge(struct jar_call *call, unsigned long start, size_t bytes)
{
    unsigned int kept = 0;

    for (unsigned int i = 0; i < call->range_count; i++) {
        struct jar_range range = call->ranges[i];
        if (range.start - start >= bytes && start - range.start >= range.bytes)
            call->ranges[kept++] = range;
    }
    call->range_count = kept;
    kept = 0;
    for (unsigned int i = 0; i < call->held_count; i++)
        if ((unsigned long)call->held[i].object - start >= bytes)
            call->held[kept++] = call->held[i];
    call->held_count = kept;
}
