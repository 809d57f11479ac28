/* Puts the program and its first stack in place, as Linux's execve would. */
#pragma once
#include "lib/posix/binary.h"
#include "lib/posix/settings.h"

/* Uses up the payload's pages. Returns why it cannot be run, or NULL. */
const char *load_binary(struct binary *binary);

/* Returns the stack pointer, or 0 if there is no room. */
uint64_t load_stack(const struct binary *binary, struct strings arguments,
                    struct strings environment);
