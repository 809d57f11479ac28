/* Operations in flight. Linux sees only a tag: a slot's index under a number that is used once. */
#include "lib/io/io.h"

#define CANCEL_GRACE_NS (100 * BH_MS)

enum { INDEX_BITS = 8 };

struct slot {
    uint64_t tag;               /* 0 while it is free */
    struct bh_promise *promise; /* NULL once it is abandoned */
    int64_t most;
    uint8_t expect;
    bool is_call, is_multishot, is_cancelled;
    bool owes_cancellation; /* for which the ring had no room */
    struct io_holds holds;
};

enum { LINUX_ERESTARTSYS = 512 };

static struct slot slots[BH_IO_MAX_OPERATIONS];
static bool owes_cancellations;
static uint64_t taken[BH_IO_MAX_OPERATIONS / 64];
static uint64_t serial;

static struct slot *take_slot(void)
{
    for (size_t word = 0; word < BH_IO_MAX_OPERATIONS / 64; word++) {
        if (taken[word] == UINT64_MAX)
            continue;
        int bit = __builtin_ctzll(~taken[word]);
        taken[word] |= UINT64_C(1) << bit;
        return &slots[word * 64 + (size_t)bit];
    }
    return NULL;
}

static void free_slot(struct slot *slot)
{
    size_t index = (size_t)(slot - slots);
    io_release(&slot->holds);
    slot->tag = 0;
    taken[index / 64] &= ~(UINT64_C(1) << index % 64);
}

static bool push(const struct bh_io_op *op, struct bh_proxy_call *call)
{
    const uint64_t *arguments = call->arguments;
    if (op->is_call)
        return io_push_call(call);
    return io_push_submission(&(struct bh_uring_submission){
        .opcode = (uint8_t)op->code,
        .modifiers = op->modifiers,
        .descriptor = (int32_t)arguments[BH_IO_FD],
        .offset = arguments[BH_IO_OFF],
        .address = arguments[BH_IO_ADDR],
        .length = (uint32_t)arguments[BH_IO_LEN],
        .operation_flags = (uint32_t)arguments[BH_IO_FLAGS],
        .tag = call->tag,
        .file_index = (uint32_t)arguments[BH_IO_FILE_INDEX],
    });
}

static int start(struct bh_promise *promise, const struct bh_io_op *op)
{
    if (io.state != BH_IO_CONNECTED)
        return BH_E_GONE;
    bool is_multishot =
        !op->is_call && op->code == IORING_OP_ACCEPT && op->modifiers & IORING_ACCEPT_MULTISHOT;
    if ((op->is_call ? op->code == BH_PROXY_CANCEL : op->code > UINT8_MAX) ||
        (is_multishot && !promise->then))
        return BH_E_INVALID;
    struct slot *slot = take_slot();
    if (!slot)
        return BH_E_LIMIT;
    uint32_t index = (uint32_t)(slot - slots);
    *slot = (struct slot){.tag = ++serial << INDEX_BITS | index,
                          .promise = promise,
                          .expect = (uint8_t)op->expect,
                          .is_call = op->is_call,
                          .is_multishot = is_multishot};
    struct bh_proxy_call call = {.tag = slot->tag, .number = op->code};
    int status = io_translate(op, &slot->holds, call.arguments, &slot->most);
    if (status == BH_OK && !push(op, &call))
        status = BH_E_LIMIT;
    if (status < 0) {
        free_slot(slot);
        return status;
    }
    STORE(promise->pending, index + 1);
    io.counts.submitted++;
    io_allow_wakes(1);
    return BH_OK;
}

int io_submit(struct bh_promise *promise, const struct bh_io_op *op)
{
    if (promise->pending)
        return BH_E_INVALID;
    int status = start(promise, op);
    if (status < 0)
        promise->result = bh_io_errno(status);
    return status;
}

static bool is_possible(const struct slot *slot, int64_t result)
{
    if (result < 0)
        return result >= -IO_LAST_ERRNO;
    switch (slot->expect) {
    case BH_IO_COUNT:
        return result <= slot->most;
    case BH_IO_DESCRIPTOR:
        return result < BH_PROXY_DESCRIPTORS;
    case BH_IO_NUMBER:
        return true;
    default:
        return result == 0;
    }
}

static void settle(struct slot *slot, int64_t result)
{
    struct bh_promise *promise = slot->promise;
    bool is_cancelled = slot->is_cancelled;
    free_slot(slot);
    io_announce();
    if (!promise)
        return;
    promise->result = result;
    if (promise->then) {
        struct bh_io_op next = {0};
        if (promise->then(promise, &next)) {
            int status = is_cancelled ? BH_E_EMPTY : start(promise, &next);
            if (status == BH_OK)
                return;
            promise->result = is_cancelled ? -ECANCELED : bh_io_errno(status);
        }
    }
    STORE(promise->pending, 0);
}

static void pass_on_one_of_many(struct bh_promise *promise, int64_t result)
{
    struct bh_io_op unused;
    promise->result = result;
    promise->then(promise, &unused);
    io_announce();
}

static void push_cancellation(struct slot *slot)
{
    slot->owes_cancellation = !io_push_cancellation(slot->tag, slot->is_call);
    owes_cancellations |= slot->owes_cancellation;
}

static void push_owed_cancellations(void)
{
    owes_cancellations = false;
    for (struct slot *slot = slots; slot < slots + BH_IO_MAX_OPERATIONS; slot++)
        if (slot->tag && slot->owes_cancellation)
            push_cancellation(slot);
}

void io_complete(uint64_t tag, int64_t result, bool is_answer, bool has_more)
{
    struct slot *slot = &slots[tag % (1U << INDEX_BITS) % BH_IO_MAX_OPERATIONS];
    if (!slot->tag || slot->tag != tag || slot->is_call != is_answer) {
        io.counts.stale++;
        return;
    }
    if (owes_cancellations)
        push_owed_cancellations();
    if (slot->is_cancelled && result == -LINUX_ERESTARTSYS) /* as io_uring's open passes it on */
        result = -EINTR;
    if (!is_possible(slot, result)) {
        io.counts.lies++;
        result = BH_IO_LIE;
    }
    if (!slot->promise && slot->expect == BH_IO_DESCRIPTOR && result >= 0)
        io_discard_descriptor((int)result);
    if (slot->is_multishot && has_more && result >= 0) {
        io_charge_wake();
        if (slot->promise)
            pass_on_one_of_many(slot->promise, result);
        return;
    }
    io.counts.completed++;
    io_allow_wakes(2);
    settle(slot, result);
}

void io_fail_all(void)
{
    for (struct slot *slot = slots; slot < slots + BH_IO_MAX_OPERATIONS; slot++)
        if (slot->tag)
            settle(slot, BH_IO_LOST);
}

static void cancel(const struct bh_promise *promise)
{
    struct slot *slot = &slots[promise->pending - 1];
    if (!slot->is_cancelled)
        push_cancellation(slot);
    slot->is_cancelled = true;
}

void io_abandon(struct bh_promise *promise)
{
    if (!promise->pending)
        return;
    cancel(promise);
    slots[promise->pending - 1].promise = NULL;
    promise->result = -ECANCELED;
    STORE(promise->pending, 0);
    io_announce();
}

int bh_io_submit(struct bh_promise *promise, const struct bh_io_op *op)
{
    io_lock();
    int status = io_submit(promise, op);
    io_unlock();
    return status;
}

void bh_io_cancel(struct bh_promise *promise)
{
    io_lock();
    if (promise->pending)
        cancel(promise);
    io_unlock();
}

void bh_io_abandon(struct bh_promise *promise)
{
    io_lock();
    io_abandon(promise);
    io_unlock();
}

int64_t bh_io_do(struct bh_io_op op, uint64_t deadline_ns)
{
    struct bh_promise promise = {0};
    int status = bh_io_submit(&promise, &op) < 0 ? BH_OK : bh_io_await(&promise, deadline_ns);
    if (status == BH_OK)
        return promise.result;
    if (status == BH_IO_INTERRUPTED) {
        uint64_t grace_ns = bh_now_ns() + CANCEL_GRACE_NS;
        bh_io_cancel(&promise);
        io_await_regardless(&promise, grace_ns < deadline_ns ? grace_ns : deadline_ns);
    }
    bh_io_abandon(&promise);
    return promise.result == -ECANCELED ? bh_io_errno(status) : promise.result;
}

int64_t bh_io_errno(int status)
{
    switch (status) {
    case BH_OK:
        return 0;
    case BH_E_TIMEOUT:
        return -ETIMEDOUT;
    case BH_IO_INTERRUPTED:
        return -EINTR;
    case BH_E_GONE:
        return BH_IO_LOST;
    case BH_E_QUOTA:
        return -ENOMEM;
    case BH_E_LIMIT:
        return -ENOBUFS;
    case BH_E_ADDRESS:
        return -EFAULT;
    case BH_E_DENIED:
        return -EPERM;
    default:
        return -EINVAL;
    }
}
