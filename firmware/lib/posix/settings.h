/* What was signed with the program, and the timeouts as they now stand. */
#pragma once
#include <stddef.h>

#include "abi/static.h"

/* Strings one after another, each with its NUL. */
struct strings {
    const char *text;
    size_t bytes, count;
};

extern const struct bh_static_settings *settings;
extern struct strings signed_name, signed_arguments, signed_environment;

/* Returns why they cannot be used, or NULL. */
const char *settings_read(void);

/* Takes `count` strings off the front of `rest`. Its text is NULL if there are not so many. */
struct strings strings_take(struct strings *rest, size_t count);

/* 0: none. */
uint64_t timeout_ns_of(uint64_t call);
int timeout_set(long call, uint64_t timeout_ns);
