/* The one TCP connection, through Linux. Nothing that comes from it is believed. */
#pragma once
#include "bulkhead.h"

/* Waits for a proxy, and tries again while Linux refuses, calling `meanwhile` about once a second.
 * False if the proxy is lost, or a try has no answer. */
bool socket_connect(void (*meanwhile)(void));

/* A count, or a negative errno. A read gives 0 at the end, and loses nothing with ETIMEDOUT. */
int64_t socket_read(void *data, size_t capacity, uint64_t deadline_ns);
int64_t socket_write(const void *data, size_t bytes, uint64_t deadline_ns);

/* Sleeps until there may be something to read, or the topic has a message. */
void socket_wait(struct bh_topic *topic, uint64_t deadline_ns);

/* Gives what was written a moment to leave. */
void socket_close(void);
