/* A seeded stream of calls, for a hostile enclave and for Linux's kernel alike.
 *
 * Most arguments are of the kind that the call wants, or are what an earlier call gave. The rest
 * are wild. The stream spares nothing but what its own side needs to go on. */
#pragma once
#ifndef __KERNEL__
#include <stdbool.h>
#include <stddef.h>
#endif

#include "abi/calls.h"
#include "abi/portal.h"
#include "abi/rules.h"
#include "abi/upcall.h"

enum { FUZZ_ARGUMENTS = 4, FUZZ_BUFFER_BYTES = 512 };

enum fuzz_note {
    NOTE_BEGUN = 110,
    NOTE_SUCCEEDED = 111, /* a call, the first time */
    NOTE_UNREACHED = 112, /* a call that the caller may make, and that never succeeded */
    NOTE_FINISHED = 113,
    NOTE_DIRTY_PAGE = 114,
    NOTE_CARD_MAPPED = 115,
};

/* What arguments point at. No member starts a page, so none can be unmapped by its address. */
struct fuzz_stage {
    _Alignas(BH_PAGE_BYTES) uint64_t unused;
    char name[BH_NAME_BYTES];
    struct bh_topic_info info;
    struct bh_grant grant;
    struct bh_thread_request request;
    uint32_t word;
    struct bh_portal_info portal;
    _Alignas(16) struct bh_trap_frame frame;
    struct bh_extent extents[BH_MAX_EXTENTS];
    uint8_t buffer[FUZZ_BUFFER_BYTES];
};

struct fuzz_call {
    unsigned int number;
    uint64_t x[FUZZ_ARGUMENTS];
};

void fuzz_run(struct fuzz_stage *stage, uint64_t seed, uint64_t calls);

uint64_t fuzz_random(void);
uint64_t fuzz_wild(void);

/* Fills a ring of one page with messages, and may then damage it. */
void fuzz_forge_ring(void *ring, uint64_t handle);

/* Each side defines the rest. Addresses are as its calls take them. */

/* Makes the call, or answers BH_E_DENIED itself if the side would not survive it. */
int side_call(const struct fuzz_call *call);
void side_note(enum fuzz_note tag, uint64_t value);
void side_sleep_until(uint64_t ticks);
uint64_t side_address(const void *staged);

/* One of the pages that calls may do anything to. */
uint64_t side_page(uint64_t choice);

/* Whether the side's own code or data may lie there. */
bool side_is_vital(uint64_t address);

/* SplitMix64 */
static inline uint64_t fuzz_next(uint64_t *state)
{
    uint64_t mixed = *state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}

static inline uint64_t fuzz_now_ticks(void)
{
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

static inline uint64_t fuzz_ticks_per_ms(void)
{
    uint64_t ticks_per_s;
    __asm__("mrs %0, cntfrq_el0" : "=r"(ticks_per_s));
    return ticks_per_s / 1000;
}
