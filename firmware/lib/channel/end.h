/* What differs between an enclave's end of a channel, a guarded client's and an unguarded one's. */
#pragma once
#include "bulkhead_channel.h"

extern const bool end_is_enclave;

/* Returns the handle on which bh_wait hears the other end's bell. */
int end_open(void);

/* The channel's memory, or NULL while there is none. After a NULL it is new memory, and perhaps
 * there is a new handle. */
uint8_t *end_memory(int *handle);

void end_ring(int handle);

/* After each sleep that the handle may have ended. */
void end_acknowledge(int handle);

bool end_may_use(const void *buffer, size_t bytes, bool writes);
