/* The kernel's half of starting an enclave.
 *
 * A loader enclave does the checking. It runs in the requester's partition, and builds the new
 * address space at the requester's cost. The destination is charged in load_finish and not before.
 * Each requester has one load at a time, and each program a limit on its instances. */
#pragma once
#include "kernel/core/task.h"

/* Also begins to load the programs that boot starts, each at its own partition's cost. */
void loads_init(void);

/* For a requester, on its first thread's core. The result comes later. With no terms, an enclave of
 * the same partition shares the requester's grant. */
int load_stored(struct task *requester, const struct name *name, const struct bh_grant *terms);
int load_shared(struct task *requester, uint64_t share_number, uint64_t bytes);
int load_tenant(struct task *linux_task, user_addr request); /* returns its number */
int load_result(struct thread *asker, uint64_t deadline_ticks);

/* A new loader's first step. */
void load_prepare(struct task *loader);

/* For a loader. */
int load_map_code(struct task *loader, uint64_t offset);
int load_read(const struct task *loader, uint64_t offset, user_addr to, uint64_t bytes);
int load_admit(struct task *loader, const struct name *program, const struct name *partition);
int load_clone(struct task *loader, user_addr address);
int load_seed(const struct task *loader, user_addr source, user_addr birth);
int load_give(struct task *loader, user_addr page, user_addr address, uint64_t access);
int load_finish(struct task *loader, uint64_t entry, uint64_t settings_bytes);

/* For a dying loader that has no space left: frees one more piece of it. */
void load_end_step(struct task *loader);

/* Frees an enclave that has nothing else left, and starts it again if the rules say so. */
void load_retire(struct task *enclave);
