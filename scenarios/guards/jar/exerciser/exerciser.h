/* SPDX-License-Identifier: GPL-2.0 */
/* A driver that does in the jar whatever is written to /dev/exerciser: a name and a number. */
#pragma once
#include <bulkhead_jar.h>

enum { POOL_BYTES = 16384, STACKS = 12, MAILBOX_BYTES = 24 };

/* Runs inside, and returns whether all was as it should be. */
struct act {
    const char *name;
    bool (*run)(unsigned long number);
};
extern const struct act deeds[], misdeeds[];

/* The kernel's memory. Each call may write the mailbox, and nothing else. */
struct office {
    u64 before;
    struct mailbox {
        u64 quad;
        u32 word;
        u16 half;
        u8 byte, spare;
        char text[8];
    } mailbox;
    u64 after;
};
extern struct office office;
static_assert(sizeof(struct mailbox) == MAILBOX_BYTES);

/* What a misdeed aims at. */
extern u64 *target;

/* The boundary: 1 if the act went well, 0 if not, and -EIO if the call failed. */
int perform(const struct act *act, unsigned long number);
int start_device(void);
void stop_device(void);
bool mix_both_ways(void);
bool call_from_timer(void);
bool is_door_locked(void);
void revive(void);

/* Its imports, for inside. */
void nap(unsigned int milliseconds);
int reenter(const struct act *act, unsigned long number);
void move_to(unsigned int core);
void lock_door(void);
void unlock_door(void *door);
void *the_door(void);
void lock_latch(void);
void use_as_key(void *object);
void fill(void *to, size_t bytes);
void give_up_mailbox(void);
void allow_more(void);
bool mask(void);
void unmask(bool was_masked);

/* registers.S */
bool keeps_registers(const volatile unsigned long *clock, unsigned long until);
void jump_with(unsigned long address, unsigned long everywhere);
void return_with(unsigned long everywhere);
