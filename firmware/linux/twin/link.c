// SPDX-License-Identifier: GPL-2.0
/* The two topics between a twin and its driver. */
#include <linux/delay.h>

#include "twin.h"

enum {
    HEAD_BYTES = offsetof(struct bh_twin_message, text),
    FIRST_PATIENCE_MS = 20,
    LAST_PATIENCE_MS = 500,
    RETURN_ATTEMPTS = 100,
    RETURN_PAUSE_US = 500,
};

static void queue_call(struct twin *twin, const struct bh_twin_message *message)
{
    struct call call = {.tag = message->tag, .what = message->what, .value = message->value};
    if (message->text_bytes >= sizeof(call.name))
        call.what = 0; /* which is refused as unknown */
    else
        memcpy(call.name, message->text, message->text_bytes);
    if (kfifo_put(&twin->calls, call))
        wake_up(&twin->server);
}

static void take_answer(struct twin *twin, const struct bh_twin_message *message)
{
    guard(spinlock)(&twin->lock);
    struct bh_twin_message *awaited = twin->awaited;
    if (!awaited || awaited->tag != message->tag)
        return;
    memcpy(awaited, message, HEAD_BYTES + message->text_bytes);
    awaited->text[awaited->text_bytes] = '\0';
    twin->awaited = NULL;
    complete(&twin->answered);
}

static void hear(void *twin, const void *data, size_t bytes)
{
    const struct bh_twin_message *message = data;
    if (bytes < HEAD_BYTES || message->text_bytes > bytes - HEAD_BYTES ||
        message->text_bytes >= sizeof(message->text))
        return;
    if (message->kind == BH_TWIN_CALL)
        queue_call(twin, message);
    else if (message->kind == BH_TWIN_ANSWER)
        take_answer(twin, message);
}

int link_open(struct twin *twin)
{
    mutex_init(&twin->asking);
    spin_lock_init(&twin->lock);
    init_completion(&twin->answered);
    INIT_KFIFO(twin->calls);
    init_waitqueue_head(&twin->server);

    char topic[2 * BH_NAME_BYTES];
    snprintf(topic, sizeof(topic), "%s-from-linux", dev_name(&twin->device));
    twin->out = bulkhead_advertise(topic);
    if (IS_ERR(twin->out))
        return (int)PTR_ERR(twin->out);
    snprintf(topic, sizeof(topic), "%s-to-linux", dev_name(&twin->device));
    twin->in = bulkhead_subscribe(topic, hear, twin);
    if (IS_ERR(twin->in))
        bulkhead_close(twin->out);
    return PTR_ERR_OR_ZERO(twin->in);
}

/* Linux's own readers of the driver's fields may have used up the rate. */
void link_return(struct twin *twin, u32 tag, int status, s64 value)
{
    struct bh_twin_message message = {
        .tag = tag, .kind = BH_TWIN_RETURN, .status = status, .value = value};
    for (int attempt = 0; attempt < RETURN_ATTEMPTS; attempt++) {
        if (bulkhead_publish(twin->out, &message, HEAD_BYTES) != -EAGAIN)
            return;
        usleep_range(RETURN_PAUSE_US, 2UL * RETURN_PAUSE_US);
    }
}

/* Returns whether the one that was awaited until now is still unanswered. */
static bool await(struct twin *twin, struct bh_twin_message *message)
{
    guard(spinlock_irqsave)(&twin->lock);
    bool is_unanswered = twin->awaited;
    twin->awaited = message;
    reinit_completion(&twin->answered);
    return is_unanswered;
}

static void begin(struct twin *twin, struct bh_twin_message *question,
                  struct bh_twin_message *message)
{
    twin->last_tag = twin->last_tag % U32_MAX + 1;
    message->tag = twin->last_tag;
    memcpy(question, message, HEAD_BYTES + message->text_bytes + 1);
    await(twin, message);
}

static int send(struct twin *twin, const struct bh_twin_message *question, unsigned long jiffies)
{
    size_t bytes = HEAD_BYTES + question->text_bytes + !!question->text_bytes;
    return bulkhead_ask(twin->out, question, bytes, twin->in, &twin->answered, jiffies);
}

/* The errors from ERESTARTSYS up are Linux's own, and would steer the reader's system call. */
static int status_of(const struct bh_twin_message *answer)
{
    return answer->status <= -ERESTARTSYS ? -EIO : answer->status;
}

int link_ask(struct twin *twin, struct bh_twin_message *message)
{
    struct bh_twin_message question;
    if (mutex_lock_interruptible(&twin->asking))
        return -ERESTARTSYS;
    begin(twin, &question, message);
    int error = send(twin, &question, twin->timeout_jiffies);
    bool is_unanswered = await(twin, NULL);
    mutex_unlock(&twin->asking);
    return is_unanswered ? error : status_of(message);
}

/* A driver that is not up misses a question, and a busy one is late. The tag stays the same, so
 * that the answer to any of the attempts counts. */
int link_insist(struct twin *twin, struct bh_twin_message *message)
{
    struct bh_twin_message question;
    guard(mutex)(&twin->asking);
    begin(twin, &question, message);
    unsigned int patience_ms = FIRST_PATIENCE_MS;
    int error;
    while ((error = send(twin, &question, msecs_to_jiffies(patience_ms))) == -ETIMEDOUT)
        patience_ms = min_t(unsigned int, 2 * patience_ms, LAST_PATIENCE_MS);
    return await(twin, NULL) ? error : status_of(message);
}
