// SPDX-License-Identifier: GPL-2.0
/* A character driver for the jar. /dev/jar-char is a queue of bytes: a read waits for some, and a
 * write for room. One reader and one writer can be inside at once. */
#include <bulkhead_jar.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/poll.h>
#include <linux/uio.h>

enum { QUEUE_BYTES = 8192 };

/* In the pool, so the boundary takes the counts for no more than a hint of when to sleep. */
static struct queue {
    size_t added, removed;
    char bytes[QUEUE_BYTES];
} * queue;

static unsigned long bytes_written, bytes_read;
module_param(bytes_written, ulong, 0444);
module_param(bytes_read, ulong, 0444);

static DEFINE_MUTEX(writing);
static DEFINE_MUTEX(reading);
static DECLARE_WAIT_QUEUE_HEAD(changed);

JAR_DRIVER(sizeof(struct queue), 2);
JAR_KIND(source, NULL);
JAR_KIND(destination, NULL);

/* The caller's buffer is reached only through its iterator, which knows where that ends. */
JAR_IMPORT(size_t, copy_from_iter, (void *, size_t, struct iov_iter *), JAR_CHECK(arg0, arg1);
           JAR_CHECK_HELD(arg2, source), );
JAR_IMPORT(size_t, copy_to_iter, (const void *, size_t, struct iov_iter *), JAR_CHECK(arg0, arg1);
           JAR_CHECK_HELD(arg2, destination), );

static size_t queued(void)
{
    return smp_load_acquire(&queue->added) - smp_load_acquire(&queue->removed);
}

static size_t room(void)
{
    return QUEUE_BYTES - queued();
}

/* Inside. Each moves bytes as far as the queue's end at most. */

static void add(struct iov_iter *from)
{
    size_t at = queue->added % QUEUE_BYTES;
    size_t bytes = copy_from_iter_import(&queue->bytes[at], min(room(), QUEUE_BYTES - at), from);
    smp_store_release(&queue->added, queue->added + bytes);
    JAR_WRITE(bytes_written, +=, bytes);
}

static void remove(struct iov_iter *to)
{
    size_t at = queue->removed % QUEUE_BYTES;
    size_t bytes = copy_to_iter_import(&queue->bytes[at], min(queued(), QUEUE_BYTES - at), to);
    smp_store_release(&queue->removed, queue->removed + bytes);
    JAR_WRITE(bytes_read, +=, bytes);
}

/* The boundary. */

JAR_WRAP_VOID(add, (struct iov_iter *), JAR_GIVE(arg0, source);
              JAR_ALLOW(&bytes_written, sizeof bytes_written), );
JAR_WRAP_VOID(remove, (struct iov_iter *), JAR_GIVE(arg0, destination);
              JAR_ALLOW(&bytes_read, sizeof bytes_read), );

/* The count comes from the iterator, so the driver cannot claim more than it moved. */
static ssize_t transfer(struct file *file, struct iov_iter *buffer, struct mutex *turn,
                        size_t (*available)(void), void (*move)(struct iov_iter *))
{
    size_t asked = iov_iter_count(buffer);
    if (!asked)
        return 0;
    for (;;) {
        if (mutex_lock_interruptible(turn))
            return -ERESTARTSYS;
        if (available() || jar_stopped())
            break;
        mutex_unlock(turn);
        if (file->f_flags & O_NONBLOCK)
            return -EAGAIN;
        if (wait_event_interruptible(changed, available() || jar_stopped()))
            return -ERESTARTSYS;
    }
    move(buffer);
    mutex_unlock(turn);
    wake_up_interruptible(&changed);
    if (jar_stopped())
        return -EIO;
    return (ssize_t)(asked - iov_iter_count(buffer)) ?: -EFAULT;
}

static ssize_t write_bytes(struct kiocb *request, struct iov_iter *from)
{
    return transfer(request->ki_filp, from, &writing, room, add_wrapper);
}

static ssize_t read_bytes(struct kiocb *request, struct iov_iter *to)
{
    return transfer(request->ki_filp, to, &reading, queued, remove_wrapper);
}

static __poll_t poll_queue(struct file *file, poll_table *table)
{
    poll_wait(file, &changed, table);
    if (jar_stopped())
        return EPOLLERR;
    return (queued() ? EPOLLIN | EPOLLRDNORM : 0) | (room() ? EPOLLOUT | EPOLLWRNORM : 0);
}

static const struct file_operations operations = {
    .owner = THIS_MODULE,
    .open = stream_open,
    .write_iter = write_bytes,
    .read_iter = read_bytes,
    .poll = poll_queue,
};

static struct miscdevice device = {MISC_DYNAMIC_MINOR, "jar-char", &operations};

static int begin(void)
{
    queue = jar_alloc(sizeof *queue);
    if (!queue)
        return -ENOMEM;
    int error = misc_register(&device);
    if (error)
        jar_free(queue);
    return error;
}

static void end(void)
{
    misc_deregister(&device);
    jar_free(queue);
}

module_jar_driver(begin, end);
MODULE_DESCRIPTION("A character driver for the jar");
MODULE_LICENSE("GPL");
