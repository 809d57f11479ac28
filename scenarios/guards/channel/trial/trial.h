/* Each trial prints what it saw, and returns the program's exit status. */
#pragma once
#include "../protocol.h"

#define PATIENCE_NS (20 * BH_SECOND)

extern struct bh_channel channel;

/* messages.c */
int try_echo(const char *count);
int try_ping(const char *count);
int try_flood(const char *unused);
int try_half(const char *unused);
int try_report(const char *unused);
int try_failing(const char *unused);
int try_sizes(const char *unused);
int try_addresses(const char *unused);

/* process.c */
int try_holding(const char *unused);
int try_libc(const char *unused);
int try_signals(const char *unused);
int try_pestered(const char *how);
int try_bulkhead(const char *unused);
int try_fault(const char *how);
int try_call(const char *name);
