/* The one TLS session, over socket.h. Whatever ends it is logged here. */
#pragma once
#include "bulkhead.h"
#include "drone/station.h"

bool tls_prepare(const struct link_settings *settings);

/* True once each end has proved who it is. Calls `meanwhile` between the steps. */
bool tls_shake_hands(void (*meanwhile)(void));

/* Never waits. The number of authentic bytes, which may be none, or -1 if the session is over. */
int tls_read(void *data, size_t capacity);

bool tls_write(const void *data, size_t bytes);
