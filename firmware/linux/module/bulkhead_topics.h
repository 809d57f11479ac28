/* SPDX-License-Identifier: GPL-2.0 */
/* Topics for Linux's other modules. The far end may be an enclave, a process or a module.
 *
 * Failures are negative errnos, or ERR_PTR. -EACCES: the rules give Linux no such right. */
#pragma once
#include <linux/completion.h>
#include <linux/types.h>

struct bulkhead_endpoint;

/* It may not sleep or use its own topic, and is never in two calls at once. The message is a
 * private copy, which lasts for the call. */
typedef void bulkhead_handler(void *context, const void *message, size_t bytes);

struct bulkhead_endpoint *bulkhead_advertise(const char *name);

/* The handler gets each message that is published from now on, perhaps before this returns. */
struct bulkhead_endpoint *bulkhead_subscribe(const char *name, bulkhead_handler *handler,
                                             void *context);

/* Once this returns, the handler is not running. */
void bulkhead_close(struct bulkhead_endpoint *endpoint);

/* Never sleeps. After -EAGAIN, for the rate or a crowded ring, no other partition has it. */
int bulkhead_publish(struct bulkhead_endpoint *out, const void *message, size_t bytes);

/* Publishes, waiting for the rate if need be, and sleeps until the handler of `in` has completed
 * `answered`, or -ETIMEDOUT. An enclave that answers at once costs no interrupt and no sleep. The
 * caller has to initialise the completion again for each call. */
int bulkhead_ask(struct bulkhead_endpoint *out, const void *message, size_t bytes,
                 struct bulkhead_endpoint *in, struct completion *answered,
                 unsigned long timeout_jiffies);

/* The clock that enclaves read. */
u64 bulkhead_now_ns(void);
