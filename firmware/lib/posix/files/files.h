/* The system calls on descriptors, paths and sockets, as the runtime's core sees them.
 *
 * All of these run under the runtime's lock, and all but files_limit and files_start may wait. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/proxy.h"

/* Gives the program the descriptors that its proxy inherited. */
void files_start(const struct bh_proxy_process *process);

/* False if the call is not one of these. */
bool files_call(long number, const uint64_t arguments[6], long *result);

/* Completes what was written behind and gives back what was read ahead, before another process
 * may look. */
void files_flush(void);

/* The same at the program's end. Returns `status`, or 1 in place of 0 if a write failed and the
 * program was never told. */
int files_finish(int status);

/* RLIMIT_NOFILE. */
unsigned files_limit(void);

/* For private mappings: 0, or why mmap refuses this descriptor. */
long files_check_mappable(int descriptor);

/* Into memory that is mapped and writable. Short only at the file's end. */
long files_read_at(int descriptor, void *to, size_t bytes, uint64_t offset);

/* From here to files_child_end, this thread has its own copy of the descriptors and the folder. */
int files_child_begin(void);

/* The proxy's descriptor for each of the child's, or -1 for one that execve closes. Returns how
 * many there are. The folder is -1 for the proxy's own. */
int files_child_describe(int linux_descriptors[], int capacity, int *folder);

void files_child_end(void);
