/* Writes that have returned to the program and are still on their way.
 *
 * They form one queue for all files, of which Linux has only the oldest, so it sees them in the
 * program's order. One promise works through it. Small writes gather in the newest batch.
 *
 * The promise goes on in any thread, without the runtime's lock. It shares the batches and their
 * files' errors under `queue_lock`, whose holder never calls the I/O library. */
#include <sys/syscall.h>

#include "lib/posix/files/buffers.h"

enum { BATCHES = 3 };

static struct batch {
    struct bh_arena arena;
    uint8_t *data;
    struct file *file;
    size_t bytes, written;
} batches[BATCHES];

/* They run freely: reaped <= head <= tail. */
static uint64_t reaped, tail;
static _Atomic uint64_t head;
static struct bh_mutex queue_lock;
static struct bh_promise promise;
static bool is_opening, lacks_memory;
static int untold_error;

static struct batch *batch_at(uint64_t index)
{
    return &batches[index % BATCHES];
}

static void describe(struct bh_io_op *op)
{
    const struct batch *batch = batch_at(head);
    size_t bytes = batch->bytes - batch->written;
    *op = BH_IO_CALL(SYS_write, BH_IO_COUNT, bytes, file_number(batch->file), 0, bytes);
    bh_io_point(op, 1, batch->data + batch->written, bytes);
}

/* The file's further batches go too, as they would land in the wrong place. */
static void fail(struct file *file, int64_t result)
{
    file->late_error =
        result == 0 || result == BH_IO_LIE || result == BH_IO_LOST ? EIO : (uint8_t)-result;
    file->may_buffer = false;
    for (uint64_t index = head; index < tail; index++)
        if (batch_at(index)->file == file)
            batch_at(index)->written = batch_at(index)->bytes;
}

static bool go_on(struct bh_promise *done, struct bh_io_op *next)
{
    bh_lock(&queue_lock, BH_NEVER);
    if (done->result > 0)
        batch_at(head)->written += (size_t)done->result;
    else
        fail(batch_at(head)->file, done->result);
    while (head < tail && batch_at(head)->written == batch_at(head)->bytes)
        head++;
    bool has_more = head < tail;
    if (has_more)
        describe(next);
    bh_unlock(&queue_lock);
    return has_more;
}

void behind_reap(void)
{
    /* The chain was broken off: the proxy has gone, or a submission was refused. */
    for (; bh_io_is_settled(&promise) && head < tail; head++)
        if (batch_at(head)->written < batch_at(head)->bytes)
            fail(batch_at(head)->file, 0);
    for (; reaped < head; reaped++)
        file_release(batch_at(reaped)->file);
}

bool behind_is_active(void)
{
    return head < tail;
}

static bool has_reached(void *index)
{
    return head >= *(uint64_t *)index || bh_io_is_settled(&promise);
}

static int await_batches(uint64_t index)
{
    int status = wait_quick(has_reached, &index);
    behind_reap();
    return status;
}

int behind_drain(const struct file *file)
{
    for (uint64_t end = tail; end > head; end--) {
        const struct file *written = batch_at(end - 1)->file;
        if (!file || (written->device == file->device && written->inode == file->inode))
            return await_batches(end);
    }
    behind_reap();
    return 0;
}

int behind_drain_regardless(void)
{
    uint64_t end = tail;
    int status = head < end ? posix_wait(has_reached, &end, BH_NEVER, 0) : 0;
    behind_reap();
    return status;
}

/* All at once and for good, so that nothing waits between choosing a batch and filling it. */
static bool have_memory(void)
{
    if (batches[BATCHES - 1].data || lacks_memory || is_opening)
        return batches[BATCHES - 1].data != NULL;
    int status = 0;
    is_opening = true;
    for (size_t i = 0; i < BATCHES && status == 0; i++)
        status = open_arena(&batches[i].arena, posix_settings.write_behind_bytes);
    for (size_t i = 0; i < BATCHES; i++)
        if (status == 0)
            batches[i].data = bh_arena_push(&batches[i].arena, posix_settings.write_behind_bytes);
        else if (batches[i].arena.memory)
            bh_arena_close(&batches[i].arena);
    is_opening = false;
    lacks_memory = status == -ENOMEM;
    return status == 0;
}

static bool fits_the_newest(const struct file *file, size_t bytes)
{
    const struct batch *newest = batch_at(tail - 1);
    return tail - head > 1 && newest->file == file &&
           bytes <= posix_settings.write_behind_bytes - newest->bytes;
}

/* Returns the size, 0 if a write to the file has just failed, or -EAGAIN if there is no room. */
static long append(struct file *file, struct vector *vector)
{
    size_t bytes = vector->bytes;
    bool is_new = !fits_the_newest(file, bytes);
    if (!file->may_buffer || (is_new && tail - reaped == BATCHES))
        return file->may_buffer ? -EAGAIN : 0;
    struct batch *batch = batch_at(tail - !is_new);
    if (is_new)
        batch->bytes = batch->written = 0;
    int status = vector_drain(vector, batch->data + batch->bytes, bytes);
    if (status < 0)
        return status;
    batch->bytes += bytes;
    if (is_new)
        batch->file = file_hold(file);
    tail += is_new;
    return (long)bytes;
}

long behind_write(struct file *file, struct vector *vector)
{
    if (!file->may_buffer || !file->has_written || !vector->bytes ||
        vector->bytes > posix_settings.write_behind_bytes || !have_memory())
        return 0;
    for (behind_reap();;) {
        struct bh_io_op op;
        bh_lock(&queue_lock, BH_NEVER);
        bool was_idle = head == tail;
        long result = append(file, vector);
        bh_unlock(&queue_lock);
        if (result > 0 && was_idle) {
            describe(&op);
            promise.then = go_on;
            bh_io_submit(&promise, &op);
        }
        if (result != -EAGAIN || (result = await_batches(reaped + 1)) < 0)
            return result;
    }
}

int behind_take_error(struct file *file)
{
    return -__atomic_exchange_n(&file->late_error, 0, __ATOMIC_RELAXED);
}

void behind_forget(struct file *file)
{
    if (file->late_error)
        untold_error = -behind_take_error(file);
}

int behind_untold_error(void)
{
    for (int number = 0; number < BH_PROXY_DESCRIPTORS && tail; number++)
        behind_forget(file_by_number(number));
    return untold_error ? untold_error : behind_is_active() ? ETIMEDOUT : 0;
}
