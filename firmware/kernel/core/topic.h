/* Topics and their firewall.
 *
 * A port is one partition's side of a topic. Its enclaves publish into the port's own ring, and
 * the kernel passes each message, within the permitted rate, to the topic's one ring that other
 * partitions can only read. The rings of the rules' topics are made at boot, so no later shortage
 * can keep two honest partitions from talking. */
#pragma once
#include "kernel/core/task.h"

struct port;

void topics_init(void);

/* Returns a handle, which carries all of the partition's rights to the topic. */
int topic_open(struct task *task, const struct name *name, uint64_t role, user_addr info);

int topic_map(const struct port *port, struct space *space, uint64_t page, user_addr address);

/* Wakes the port's own sleepers, and passes one message on. Returns 1 if more are waiting. */
int topic_sync(struct port *port, uint8_t program);

/* Linux cannot see secure memory, so it gives the port a share for its own ring and for a copy of
 * the topic's, and pulls each message into that copy at its own cost. */
int topic_attach(struct port *port, struct thread *linux_thread, uint64_t share_number);
int topic_pull(struct port *port);
void topic_detach_linux(uint32_t id);

uint32_t topic_id(const struct port *port);
