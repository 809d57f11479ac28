/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of Linux's TEE driver. A tenant's OS may have been taken over, so what it writes is
 * copied before it is checked, and no wait for it outlasts a cancellation by more than `patience`.
 * Failures are negative errnos, or ERR_PTR. */
#pragma once
#include <linux/kref.h>
#include <linux/tee_core.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "abi/tee.h"
#include "bulkhead_tenants.h"
#include "smc.h"

#undef pr_fmt
#define pr_fmt(format) "bulkhead-tee: " format

/* GlobalPlatform's. */
enum { ORIGIN_COMMS = 2, ORIGIN_TEE, ORIGIN_TA };

/* One load of a developer's tenant. The record outlives it for as long as dead sessions name it. */
struct tenant {
    struct kref references;
    struct bh_tenant_request donation;
    int number;

    /* Under the lock in tenants.c. */
    struct list_head link;
    enum { TENANT_LOADING, TENANT_RUNNING, TENANT_ENDING } state;
    unsigned int sessions, holds;
    struct work_struct eviction;

    /* Its portal, as the doorbell tells of it. */
    wait_queue_head_t news;
    u64 ticket;
    unsigned int portal, most_pages;
    bool is_open;
    bool is_lost;   /* for good: it takes no more calls */
    atomic_t bells; /* since it was last woken */

    spinlock_t lock;
    struct list_head calls; /* The first has its turn, and with that the use of the rest. */
    struct bh_tee_mailbox *mailbox;
    struct page **pages; /* of parameters' memory */
    unsigned int page_count;
    u32 requests, services;
    bool has_draft;
};

/* On its caller's stack. */
struct call {
    struct list_head in_tenant, in_client;
    struct task_struct *task;
    u32 session, cancel_id; /* as the client knows them */
    bool is_cancelled;
    struct bh_tee_request request;
    struct tee_param *parameters;
    unsigned int parameter_count;
};

/* main.c */
extern unsigned int most_tenants, storage_kib;
unsigned long patience_jiffies(void);

/* sessions.c */
int sessions_init(void);
int client_open(struct tee_context *context);
void client_release(struct tee_context *context);
int session_open(struct tee_context *context, struct tee_ioctl_open_session_arg *argument,
                 struct tee_param *parameters);
int session_invoke(struct tee_context *context, struct tee_ioctl_invoke_arg *argument,
                   struct tee_param *parameters);
int session_cancel(struct tee_context *context, u32 cancel_id, u32 session);
int session_close(struct tee_context *context, u32 session);

/* calls.c. After 0 the request holds the answer. -ECANCELED: the tenant never saw it. */
int call_tenant(struct tenant *tenant, struct call *call);

/* Fails every call from now on, and returns once none is under way. */
void calls_end(struct tenant *tenant);

/* parameters.c */
extern struct tee_shm_pool shared_pool;
int shared_register(struct tee_context *context, struct tee_shm *memory, struct page **pages,
                    size_t count, unsigned long start);
int shared_unregister(struct tee_context *context, struct tee_shm *memory);
int parameters_send(struct tenant *tenant, struct call *call);
void parameters_receive(const struct tenant *tenant, struct call *call,
                        const struct bh_tee_request *answer);

/* tenants.c. Each session and each hold keeps its tenant loaded. */
struct tenant *tenant_join(const u8 key[BH_KEY_BYTES]);
void tenant_leave(struct tenant *tenant);
int tenant_hold(const u8 key[BH_KEY_BYTES]);
int tenant_release(const u8 key[BH_KEY_BYTES]);
void tenant_put(struct tenant *tenant);
ssize_t tenants_show(char *page);

/* Has it unloaded by force, soon. It does not sleep. */
void tenant_evict(struct tenant *tenant, const char *reason);

/* portals.c */
int portals_init(void);

/* From the first until the second, the tenant gets the news of its number. */
void portal_expect(struct tenant *tenant);
void portal_forget(const struct tenant *tenant);
int portal_connect(struct tenant *tenant);
int portal_make_room(struct tenant *tenant, u64 parameter_bytes);
void portal_wake(struct tenant *tenant);

/* Only once the tenant has ended. */
void portal_free(struct tenant *tenant);

/* window.c. The caller keeps a take or a return from running beside another. */
int window_init(const struct device *device);
int window_take(struct bh_tenant_request *donation);
void window_return(const struct bh_tenant_request *donation);
bool window_has(const struct page *page);

/* services.c */
int ta_find_key(const u8 uuid[BH_UUID_BYTES], u8 key[BH_KEY_BYTES]);
void service_run(struct tenant *tenant, struct bh_tee_service *service);
void services_end(struct tenant *tenant);

/* storage.c, for a kernel thread. The service's sizes and name have been checked. */
struct file *open_regular(const char *path, int flags);
int read_part(struct file *file, struct bh_tee_service *service, void *data);
int storage_serve(struct tenant *tenant, struct bh_tee_service *service, void *data);
void storage_drop_draft(struct tenant *tenant);

/* sysfs.c */
extern const struct attribute_group *tenant_groups[];
