/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of bulkhead-jar.ko. */
#pragma once
#define pr_fmt(format) "bulkhead-jar: " format

#include <bulkhead_jar.h>
#include <linux/sizes.h>
#include <linux/spinlock.h>

#include "offsets.h"

#define JAR_MOST_DRIVERS 16
#define JAR_MOST_POOL_BYTES SZ_16M

struct jar_pool {
    spinlock_t lock;
    unsigned long grains;
    unsigned long *used, *last; /* a bit a grain, and that of each block's end */
};

/* What only the jar knows of a driver. */
struct jar_cell {
    struct jar_driver *driver;
    struct jar_pool pool;
    unsigned long address, pc; /* of what stopped it */
    atomic_long_t refused;
};

/* A driver's registers as it left the jar, other than by a return, an import or a write. */
struct jar_exit {
    unsigned long x[31], sp;
    unsigned long elr, spsr, esr, far;
    unsigned long from; /* the address after the `smc` */
} __aligned(16);

/* gates.S */
extern const char jar_vectors[];
bool jar_can_lock(void);

/* calls.c, for gates.S */
void jar_landed(struct jar_call *call, const struct jar_exit *exit, unsigned long daif);
void jar_unlisted_write(struct jar_call *call, size_t bytes, void *to, u64 value);
void jar_bad_import(struct jar_call *call, unsigned long entry);
void jar_not_locked(struct jar_call *call);
void jar_refuse(struct jar_call *call);
unsigned long jar_misused(void);

/* windows.c */
struct jar_closing {
    u64 windows[WINDOW_COUNT];
    u64 control; /* DBGWCR */
    u64 tcr_cleared;
};
extern struct jar_closing jar_closing;
int jar_place_windows(void);

/* area.c */
#define TABLE_LEVELS 4
#define TABLE_SHIFT(level) (PAGE_SHIFT + (PAGE_SHIFT - 3) * (TABLE_LEVELS - 1 - (level)))
u64 *jar_root_table(void);
u64 *jar_table_at(u64 descriptor);
int jar_area_create(void);
void jar_area_destroy(void);
int jar_area_map(unsigned long start, size_t bytes);
void jar_area_unmap(unsigned long start, size_t bytes);

/* pool.c */
int jar_pool_create(struct jar_pool *pool, size_t bytes);
void jar_pool_destroy(struct jar_pool *pool);
size_t jar_pool_free_bytes(struct jar_pool *pool);

/* drivers.c */
struct jar_cell *jar_cell_of(const struct module *module);
const char *jar_cause_name(enum jar_cause cause);

/* sysfs.c */
extern const struct attribute_group jar_attributes;
