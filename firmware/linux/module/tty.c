// SPDX-License-Identifier: GPL-2.0
/* The serial devices that the rules give to Linux or let it send on, as /dev/ttyBH0 and up. */
#include <linux/io.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/tty.h>
#include <linux/tty_flip.h>
#include <linux/uaccess.h>

#include "module.h"

static char *devices[BH_MAX_DEVICES];
static int device_count;
module_param_array(devices, charp, &device_count, 0444);
MODULE_PARM_DESC(devices, "The serial devices to open, by their names in the rules");

struct line {
    struct tty_port port;
    int handle;
    bool only_sends;
    struct timer_list retry; /* of a write that a shared device has refused */
    spinlock_t lock;         /* guards the buffer */
    u8 buffer[BH_DEVICE_STEP_BYTES];
};

static struct line *lines;

static void receive(struct line *line)
{
    guard(spinlock_irqsave)(&line->lock);
    while (!line->only_sends) {
        int bytes = secure_call(BH_CALL_DEVICE_POP, line->handle, virt_to_phys(line->buffer),
                                sizeof(line->buffer));
        line->only_sends = bytes == BH_E_DENIED;
        if (bytes <= 0)
            break;
        tty_insert_flip_string(&line->port, line->buffer, bytes);
        tty_flip_buffer_push(&line->port);
    }
}

void ttys_doorbell(void)
{
    for (int index = 0; index < device_count; index++) {
        if (tty_port_initialized(&lines[index].port)) {
            receive(&lines[index]);
            tty_port_tty_wakeup(&lines[index].port);
        }
    }
}

static int line_open(struct tty_struct *tty, struct file *file)
{
    int error = tty_port_open(tty->port, tty, file);
    if (!error)
        receive(&lines[tty->index]);
    return error;
}

static void line_close(struct tty_struct *tty, struct file *file)
{
    tty_port_close(tty->port, tty, file);
}

static void line_hangup(struct tty_struct *tty)
{
    tty_port_hangup(tty->port);
}

static ssize_t line_write(struct tty_struct *tty, const u8 *data, size_t bytes)
{
    struct line *line = &lines[tty->index];
    guard(spinlock_irqsave)(&line->lock);
    bytes = min(bytes, sizeof(line->buffer));
    memcpy(line->buffer, data, bytes);
    int pushed = secure_call(BH_CALL_DEVICE_PUSH, line->handle, virt_to_phys(line->buffer), bytes);
    /* A line discipline such as SLIP sends nothing more until it hears that this has gone. */
    if (pushed > 0 && test_bit(TTY_DO_WRITE_WAKEUP, &tty->flags))
        mod_timer(&line->retry, jiffies);
    if (pushed != BH_E_RATE && pushed != BH_E_BUSY)
        return pushed < 0 ? -EIO : pushed;
    mod_timer(&line->retry, jiffies + 1);
    return 0;
}

static void retry_write(struct timer_list *timer)
{
    tty_port_tty_wakeup(&container_of(timer, struct line, retry)->port);
}

static int line_ioctl(struct tty_struct *tty, unsigned int command, unsigned long argument)
{
    struct bulkhead_request __user *request = (void __user *)argument;
    u64 what, value;
    if (command != BULKHEAD_CONTROL)
        return -ENOIOCTLCMD;
    if (get_user(what, &request->a) || get_user(value, &request->b))
        return -EFAULT;
    int result = secure_call(BH_CALL_DEVICE_CONTROL, lines[tty->index].handle, what, value);
    if (result >= 0 && what == BH_DEVICE_DISCARD_INPUT)
        tty_ldisc_flush(tty);
    return put_user(result, &request->result);
}

/* A full queue shows as a write of nothing, and the doorbell rings when it has room again. */
static unsigned int line_write_room(struct tty_struct *tty)
{
    return BH_DEVICE_STEP_BYTES;
}

static const struct tty_operations operations = {
    .open = line_open,
    .close = line_close,
    .hangup = line_hangup,
    .write = line_write,
    .ioctl = line_ioctl,
    .write_room = line_write_room,
};

static const struct tty_port_operations port_operations;

static int open_device(struct line *line, const char *name)
{
    strscpy_pad((char *)line->buffer, name, BH_NAME_BYTES);
    line->handle = secure_call(BH_CALL_DEVICE_OPEN, virt_to_phys(line->buffer), 0, 0);
    if (line->handle < 0) {
        pr_err("bulkhead: the rules do not give Linux the device %s\n", name);
        return -EACCES;
    }
    spin_lock_init(&line->lock);
    timer_setup(&line->retry, retry_write, 0);
    tty_port_init(&line->port);
    line->port.ops = &port_operations;
    return 0;
}

int ttys_init(void)
{
    if (!device_count)
        return 0;
    struct tty_driver *driver = tty_alloc_driver(device_count, TTY_DRIVER_REAL_RAW);
    if (IS_ERR(driver))
        return (int)PTR_ERR(driver);
    driver->driver_name = "bulkhead";
    driver->name = "ttyBH";
    driver->type = TTY_DRIVER_TYPE_SERIAL;
    driver->init_termios = tty_std_termios;
    driver->init_termios.c_iflag = driver->init_termios.c_oflag = driver->init_termios.c_lflag = 0;
    driver->init_termios.c_cflag |= CLOCAL;
    tty_set_operations(driver, &operations);

    lines = kcalloc(device_count, sizeof(*lines), GFP_KERNEL);
    int error = lines ? 0 : -ENOMEM;
    for (int index = 0; index < device_count && !error; index++) {
        error = open_device(&lines[index], devices[index]);
        tty_port_link_device(&lines[index].port, driver, index);
    }
    if (!error)
        error = tty_register_driver(driver);
    if (error) {
        tty_driver_kref_put(driver);
        kfree(lines);
    }
    return error;
}
