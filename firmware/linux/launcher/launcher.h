/* The launcher: the Linux process whose thread runs one guarded client. It is not trusted. The
 * build defines CLIENT_NAME and CHANNEL_NUMBER. */
#pragma once
#include "lib/client/exchange.h"

/* Of /dev/bulkhead-client. */
extern int client_descriptor;

extern struct exchange *exchange;

/* Returns the result of the request that is in the exchange. */
int64_t serve(char *const words[]);
