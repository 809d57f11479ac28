/* The threads that the stream starts. Each makes some calls of its own beside the stream's, on the
 * stream's handles and futex, with upcalls among them, and then ends or sleeps for good. */
#pragma once
#include "../call-fuzz/generator.h"

int raw_call(const struct fuzz_call *call);

/* Gives the request a thread's entry, stack and words. */
void helper_prepare(struct bh_thread_request *request, const uint32_t *futex);

/* With the result of the call that made that request. */
void helper_started(int result);

/* Whether the kernel has ever reported one gone. */
bool helper_has_ended(void);
