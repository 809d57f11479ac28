/* Serial devices, each owned by one partition. Callers only touch a device's two queues, which
 * come out of the owner's quota. Bytes move between queue and hardware as a chore of the owner,
 * and the interrupt stays off meanwhile, so a device can use no more than its owner's budget.
 *
 * Other partitions may have a share of its outgoing bandwidth. Then each push is held to its
 * sender's rate, and is queued whole or not at all, so that senders' frames do not mix.
 *
 * A partition with tenants has one device at most, which they take in turns. Each has queues and a
 * speed of its own, and only the one that has it hears of its interrupt and pays for that.
 *
 * A card has no queues, as its owner has its registers. Its interrupt stays off until the owner has
 * had a turn in which to hear of it, and has asked for the next. */
#pragma once
#include "kernel/core/task.h"

struct device;

struct queue {
    uint8_t *bytes;
    uint32_t first, count;
};

/* The owner, or one of its tenants. The queues are as that one left them, while another has the
 * device. */
struct device_user {
    struct queue received, to_send;
    uint32_t baud;
    const struct runner *payer; /* a tenant's, for the transfers while it has the device */
    struct beacon beacon;       /* bytes came in, or there is room again after a refused push */
};

void devices_init(void);

/* From a driver, once for each `listen` or `unmask_card`. */
void device_interrupt(unsigned port);

/* Returns a handle. */
int device_open(struct task *task, const struct name *name);

/* Both return how many bytes moved: at most BH_DEVICE_STEP_BYTES. */
int device_push(struct device *device, const struct task *task, user_addr data, uint64_t bytes);
int device_pop(struct device *device, const struct task *task, user_addr data, uint64_t capacity);

int device_pending(struct device *device, const struct task *task);

int device_control(struct device *device, const struct task *task, uint64_t request,
                   uint64_t value);

/* For a tenant that is ending: takes the device from it, and frees its queues. */
void device_forget(struct device_user *user, struct account *payer);

int card_control(const struct task *task, uint64_t handle, uint64_t request);
