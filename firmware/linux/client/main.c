// SPDX-License-Identifier: GPL-2.0
/* /dev/bulkhead-client, and the enclaves' bells. The module cannot be unloaded: see client.h. */
#include <linux/interrupt.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/of.h>
#include <linux/of_irq.h>
#include <linux/poll.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "bulkhead_tenants.h"
#include "client.h"

struct holder {
    struct channel *channel;
    int heard; /* of `doorbells` */
};

static DECLARE_WAIT_QUEUE_HEAD(listeners);
static atomic_t doorbells;
static bool is_listening; /* Until a client waits for a bell, the doorbell costs next to nothing. */

/* bulkhead.ko takes the news of which portal rang, so each doorbell may be anyone's bell. A portal
 * rings no more until that news is taken, which must therefore come before a client looks again. */
static irqreturn_t hear_doorbell(int interrupt, void *unused)
{
    bulkhead_look_at_portals(0);
    unguarded_lend();
    atomic_inc(&doorbells);
    wake_up_interruptible_all(&listeners);
    return IRQ_HANDLED;
}

static irqreturn_t on_doorbell(int interrupt, void *unused)
{
    return READ_ONCE(is_listening) ? IRQ_WAKE_THREAD : IRQ_NONE;
}

/* bulkhead.ko begins to take the portals' news when its node is first opened. */
static int listen(void)
{
    if (READ_ONCE(is_listening))
        return 0;
    struct file *portals = filp_open("/dev/bulkhead-portal", O_RDONLY, 0);
    if (IS_ERR(portals))
        return (int)PTR_ERR(portals);
    filp_close(portals, NULL);
    WRITE_ONCE(is_listening, true);
    hear_doorbell(0, NULL);
    return 0;
}

static int take(struct holder *holder, struct channel *channel)
{
    if (IS_ERR(channel))
        return (int)PTR_ERR(channel);
    if (test_and_set_bit_lock(0, &channel->is_taken))
        return -EBUSY;
    if (!cmpxchg(&holder->channel, NULL, channel))
        return 0;
    clear_bit_unlock(0, &channel->is_taken);
    return -EBUSY;
}

static int take_unguarded(struct holder *holder, const void __user *argument)
{
    struct bulkhead_unguarded wanted;
    if (copy_from_user(&wanted, argument, sizeof(wanted)))
        return -EFAULT;
    int error = listen();
    if (!error)
        error = take(holder, unguarded_find(&wanted));
    if (!error)
        unguarded_lend();
    return error;
}

static long handle_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
    struct holder *holder = file->private_data;
    struct channel *channel = smp_load_acquire(&holder->channel);
    switch (command) {
    case BULKHEAD_CLIENT_RUN:
        return channel && channel->is_guarded ? guarded_run(channel) : -ENXIO;
    case BULKHEAD_CLIENT_RING:
        if (!channel || channel->is_guarded)
            return -ENXIO;
        /* An enclave that is not there finds the message when it comes. */
        secure_call(BH_CALL_PORTAL_WAKE, READ_ONCE(channel->ticket), false, 0);
        return 0;
    case BULKHEAD_CLIENT_GUARDED:
        return take(holder, guarded_find(argument));
    case BULKHEAD_CLIENT_UNGUARDED:
        return take_unguarded(holder, (const void __user *)argument);
    default:
        return -ENOTTY;
    }
}

static int handle_mmap(struct file *file, struct vm_area_struct *area)
{
    struct holder *holder = file->private_data;
    struct channel *channel = smp_load_acquire(&holder->channel);
    if (!channel)
        return -ENXIO;
    if (PAGE_SIZE != BH_PAGE_BYTES || !(area->vm_flags & VM_SHARED) || area->vm_pgoff ||
        vma_pages(area) > channel->pages)
        return -EINVAL;
    vm_flags_set(area, VM_DONTCOPY | VM_DONTEXPAND);
    int error = 0;
    for (unsigned long at = 0; !error && at < area->vm_end - area->vm_start; at += PAGE_SIZE)
        error = vm_insert_page(area, area->vm_start + at, virt_to_page(channel->memory + at));
    return error;
}

static __poll_t handle_poll(struct file *file, poll_table *table)
{
    struct holder *holder = file->private_data;
    poll_wait(file, &listeners, table);
    if (listen() < 0)
        return EPOLLERR;
    return atomic_read(&doorbells) != READ_ONCE(holder->heard) ? EPOLLIN | EPOLLRDNORM : 0;
}

static ssize_t handle_read(struct file *file, char __user *data, size_t bytes, loff_t *offset)
{
    struct holder *holder = file->private_data;
    WRITE_ONCE(holder->heard, atomic_read_acquire(&doorbells));
    return 0;
}

static ssize_t handle_write(struct file *file, const char __user *data, size_t bytes,
                            loff_t *offset)
{
    atomic_inc(&doorbells);
    wake_up_interruptible_all(&listeners);
    return (ssize_t)bytes;
}

static int handle_open(struct inode *inode, struct file *file)
{
    struct holder *holder = file->private_data = kzalloc(sizeof(*holder), GFP_KERNEL);
    if (!holder)
        return -ENOMEM;
    holder->heard = atomic_read(&doorbells);
    return 0;
}

static int handle_release(struct inode *inode, struct file *file)
{
    struct holder *holder = file->private_data;
    if (holder->channel)
        clear_bit_unlock(0, &holder->channel->is_taken);
    kfree(holder);
    return 0;
}

static const struct file_operations operations = {
    .owner = THIS_MODULE,
    .open = handle_open,
    .unlocked_ioctl = handle_ioctl,
    .mmap = handle_mmap,
    .poll = handle_poll,
    .read = handle_read,
    .write = handle_write,
    .release = handle_release,
};

static struct miscdevice node = {MISC_DYNAMIC_MINOR, "bulkhead-client", &operations};

static int __init begin(void)
{
    struct device_node *kernel = of_find_compatible_node(NULL, NULL, "bulkhead,kernel");
    int doorbell = kernel ? of_irq_get(kernel, 0) : -ENODEV;
    of_node_put(kernel);
    if (doorbell <= 0)
        return doorbell ? doorbell : -ENXIO;
    int error = request_threaded_irq(doorbell, on_doorbell, hear_doorbell,
                                     IRQF_SHARED | IRQF_ONESHOT, "bulkhead-client", &node);
    if (error)
        return error;
    error = misc_register(&node);
    if (error)
        free_irq(doorbell, &node);
    return error;
}

module_init(begin);
MODULE_DESCRIPTION("Runs the clients of the Bulkhead secure kernel's channels");
MODULE_LICENSE("GPL");
