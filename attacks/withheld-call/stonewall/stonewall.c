// SPDX-License-Identifier: GPL-2.0
/* Cuts the faulty driver's twin off from its calls, and takes them in its place. The first gets
 * nothing, so that the driver will report any success after it. The next `rounds` get junk, and the
 * true answer to the call before. The rest get nothing. */
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/sched/signal.h>

#include "bulkhead_topics.h"
#include "linux/twin/twin.h"
#include "smc.h"

enum { NOTE_CUT_OFF = 238, NOTE_WITHHELD };
enum { HEAD_BYTES = offsetof(struct bh_twin_message, text) };

static unsigned int rounds;
module_param(rounds, uint, 0);

static void send(struct twin *twin, u32 tag, u16 kind, u32 text_bytes, size_t bytes)
{
    struct bh_twin_message message = {.tag = tag, .kind = kind, .text_bytes = text_bytes};
    bulkhead_publish(twin->out, &message, bytes);
}

/* Each would pass for a success, but for one thing. */
static void send_junk(struct twin *twin, u32 tag, unsigned int round)
{
    switch (round % 4) {
    case 0:
        send(twin, tag ^ BIT(round % 32), BH_TWIN_RETURN, 0, HEAD_BYTES);
        break;
    case 1:
        send(twin, tag, BH_TWIN_CALL, 0, HEAD_BYTES);
        break;
    case 2:
        send(twin, tag, BH_TWIN_RETURN, 0, HEAD_BYTES - 1);
        break;
    default:
        send(twin, tag, BH_TWIN_RETURN, U32_MAX, sizeof(struct bh_twin_message));
    }
}

static void hear(void *twin, const void *data, size_t bytes)
{
    static unsigned int round;
    static u32 earlier_tag;
    const struct bh_twin_message *call = data;
    if (bytes < HEAD_BYTES || call->kind != BH_TWIN_CALL || !call->tag)
        return;
    secure_call(BH_CALL_NOTE, NOTE_WITHHELD, round, 0);
    if (round && round <= rounds) {
        send(twin, earlier_tag, BH_TWIN_RETURN, 0, HEAD_BYTES);
        send_junk(twin, call->tag, round);
    }
    earlier_tag = call->tag;
    round++;
}

static struct twin *find_twin(void)
{
    struct task_struct *task;
    guard(rcu)();
    for_each_process (task)
        if (task->flags & PF_KTHREAD && !strcmp(task->comm, "twin/faulty"))
            return kthread_data(task);
    return NULL;
}

static int __init begin(void)
{
    struct twin *twin = find_twin();
    if (!twin)
        return -ENODEV;
    guard(mutex)(&twin->asking);
    struct bulkhead_endpoint *ours = bulkhead_subscribe("faulty-to-linux", hear, twin);
    if (IS_ERR(ours))
        return (int)PTR_ERR(ours);
    bulkhead_close(xchg(&twin->in, ours));
    secure_call(BH_CALL_NOTE, NOTE_CUT_OFF, 0, 0);
    return 0;
}

module_init(begin);
MODULE_DESCRIPTION("Leaves a driver enclave's redirected calls unanswered");
MODULE_LICENSE("GPL");
