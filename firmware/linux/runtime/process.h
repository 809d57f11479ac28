/* What the Linux side of bulkhead.h shares between its files, and with the proxy. */
#pragma once
#include <sys/ioctl.h>
#include <time.h>

#include "lib/api/backend.h"
#include "linux/module/ioctl.h"

/* A new descriptor of /dev/bulkhead. Ends the process if there is none to be had. */
int module_open(void);

/* Closes the process's own descriptor, after which it can make no request on that. */
void module_leave(void);

/* Returns the secure kernel's answer. A descriptor of -1 means the process's own. */
int module_request(int descriptor, int command, struct bulkhead_request *request);

/* Offers the signed image in a file to the loader, and waits for the result. */
int start_image_file(const char *path);

/* All zero for a process that the rules do not name. */
const struct bh_program_rule *process_rule(void);

struct timespec time_until(uint64_t deadline_ticks);

struct listed_topic {
    struct bh_topic_listing listing;
    uint32_t linux_users; /* its publishers and subscribers among Linux's processes */
};

/* The topics that Linux may read, one a call, from a `place` of 0 until BH_E_NOT_FOUND. */
int next_listed_topic(uint32_t *place, struct listed_topic *topic);
