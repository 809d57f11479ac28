/* Turns two bytes of an input into an argument that some call might want. */
#pragma once
#include "system.h"

enum { CHOSEN_ARGUMENTS = 4 };

struct argument {
    uint8_t kind;
    uint8_t value;
};

/* What it points at is put in the task's memory, in a part that belongs to that `place`. */
uint64_t argument_value(struct task *task, unsigned place, struct argument argument);

/* Some that the moves need by name. */
uint64_t staged_name(struct task *task, unsigned place, const char *text);
uint64_t staged_any_name(struct task *task, unsigned place, uint8_t value);
uint64_t staged_variant(struct task *task, unsigned place, uint8_t value);
uint64_t staged_request(struct task *task, unsigned place, uint8_t value);
uint64_t staged_grant(struct task *task, unsigned place, uint8_t value);
uint64_t staged_ticket(uint8_t value);

/* Values below TENANTS are sound, and go together. */
uint64_t staged_donation(struct task *task, unsigned place, uint8_t value);

uint64_t portal_address(uint8_t value);

/* One of a few, which threads use as futexes and as their struct bh_thread_words. */
uint64_t word_address(const struct task *task, unsigned value);
