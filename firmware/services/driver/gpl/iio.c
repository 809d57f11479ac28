// SPDX-License-Identifier: GPL-2.0
/* IIO devices, their triggers and their buffers, as a driver makes and registers them. */
#include "iio.h"

#include <linux/iio/buffer.h>
#include <linux/iio/sysfs.h>
#include <linux/iio/trigger.h>
#include <linux/iio/trigger_consumer.h>
#include <linux/iio/triggered_buffer.h>

struct iio_dev *sensor;
bool is_buffering;

static LIST_HEAD(triggers);

struct iio_dev *devm_iio_device_alloc(struct device *parent, int private_bytes)
{
    struct iio_dev *device = private_bytes < 0 ? NULL : managed_take(sizeof(*device));
    if (!device)
        return NULL;
    device->dev.parent = parent;
    device->dev.init_name = "iio:device0";
    device->priv = managed_take(private_bytes);
    return device->priv ? device : NULL;
}
SERVED(devm_iio_device_alloc);

int iio_device_id(struct iio_dev *device)
{
    return 0;
}
SERVED(iio_device_id);

int __iio_device_register(struct iio_dev *device, struct module *owner)
{
    if (sensor) {
        bh_log("an enclave has room for one IIO device");
        return -EBUSY;
    }
    if (!device->info)
        return -EINVAL;
    sensor = device;
    device_on_ready(sampling_start);
    return 0;
}
SERVED(__iio_device_register);

void iio_device_unregister(struct iio_dev *device)
{
    if (device == sensor) {
        sensor = NULL;
        device_on_ready(NULL);
    }
}
SERVED(iio_device_unregister);

static void unregister(void *device)
{
    iio_device_unregister(device);
}

int __devm_iio_device_register(struct device *parent, struct iio_dev *device, struct module *owner)
{
    return __iio_device_register(device, owner) ?: managed_add(unregister, device);
}
SERVED(__devm_iio_device_register);

int iio_device_claim_direct_mode(struct iio_dev *device)
{
    return is_buffering ? -EBUSY : 0;
}
SERVED(iio_device_claim_direct_mode);

/* The buffer is turned on between calls into the driver, so a claim has nothing to hold. */
void iio_device_release_direct_mode(struct iio_dev *device)
{
}
SERVED(iio_device_release_direct_mode);

bool iio_buffer_enabled(struct iio_dev *device)
{
    return is_buffering;
}
SERVED(iio_buffer_enabled);

s64 iio_get_time_ns(const struct iio_dev *device)
{
    return (s64)bh_now_ns();
}
SERVED(iio_get_time_ns);

int iio_push_event(struct iio_dev *device, u64 code, s64 time_ns)
{
    bh_log("event %#llx", code);
    return 0;
}
SERVED(iio_push_event);

ssize_t iio_read_const_attr(struct device *device, struct device_attribute *attribute, char *page)
{
    return sysfs_emit(page, "%s\n", to_iio_const_attr(attribute)->string);
}
SERVED(iio_read_const_attr);

/* With no node to say otherwise, the chip is mounted straight. */
int iio_read_mount_matrix(struct device *device, struct iio_mount_matrix *matrix)
{
    for (size_t index = 0; index < ARRAY_SIZE(matrix->rotation); index++)
        matrix->rotation[index] = index % 4 ? "0" : "1";
    return 0;
}
SERVED(iio_read_mount_matrix);

ssize_t iio_show_mount_matrix(struct iio_dev *device, uintptr_t getter,
                              const struct iio_chan_spec *channel, char *page)
{
    const struct iio_mount_matrix *matrix =
        GATED((iio_get_mount_matrix_t *)getter)(device, channel);
    struct iio_mount_matrix straight;
    if (IS_ERR(matrix))
        return PTR_ERR(matrix);
    iio_read_mount_matrix(NULL, &straight);
    int length = 0;
    for (size_t index = 0; index < ARRAY_SIZE(straight.rotation); index++)
        length += sysfs_emit_at(page, length, "%s%s", (matrix ?: &straight)->rotation[index],
                                index == 8       ? "\n"
                                : index % 3 == 2 ? "; "
                                                 : ", ");
    return length;
}
SERVED(iio_show_mount_matrix);

struct iio_trigger *__devm_iio_trigger_alloc(struct device *parent, struct module *owner,
                                             const char *format, ...)
{
    struct iio_trigger *trigger = managed_take(sizeof(*trigger) + BH_FIELD_NAME_BYTES);
    if (!trigger)
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf((char *)(trigger + 1), BH_FIELD_NAME_BYTES, format, arguments);
    va_end(arguments);
    trigger->name = (char *)(trigger + 1);
    trigger->owner = owner;
    trigger->dev.parent = parent;
    INIT_LIST_HEAD(&trigger->list);
    return trigger;
}
SERVED(__devm_iio_trigger_alloc);

int iio_trigger_register(struct iio_trigger *trigger)
{
    if (!list_empty(&triggers))
        return -EBUSY;
    trigger->list = (struct list_head){&triggers, &triggers};
    triggers = (struct list_head){&trigger->list, &trigger->list};
    return 0;
}
SERVED(iio_trigger_register);

void iio_trigger_unregister(struct iio_trigger *trigger)
{
    INIT_LIST_HEAD(&trigger->list);
    INIT_LIST_HEAD(&triggers);
}
SERVED(iio_trigger_unregister);

struct iio_trigger *own_trigger(void)
{
    return list_first_entry_or_null(&triggers, struct iio_trigger, list);
}

static void unregister_trigger(void *trigger)
{
    iio_trigger_unregister(trigger);
}

int devm_iio_trigger_register(struct device *parent, struct iio_trigger *trigger)
{
    return iio_trigger_register(trigger) ?: managed_add(unregister_trigger, trigger);
}
SERVED(devm_iio_trigger_register);

int iio_trigger_validate_own_device(struct iio_trigger *trigger, struct iio_dev *device)
{
    return trigger->dev.parent == device->dev.parent ? 0 : -EINVAL;
}
SERVED(iio_trigger_validate_own_device);

int iio_triggered_buffer_setup_ext(struct iio_dev *device, irq_handler_t first,
                                   irq_handler_t threaded, enum iio_buffer_direction direction,
                                   const struct iio_buffer_setup_ops *operations,
                                   const struct iio_dev_attr **attributes)
{
    if (direction != IIO_BUFFER_DIRECTION_IN || device->pollfunc)
        return -EINVAL;
    device->pollfunc = heap_take(sizeof(*device->pollfunc));
    if (!device->pollfunc)
        return -ENOMEM;
    *device->pollfunc = (struct iio_poll_func){.indio_dev = device, .h = first, .thread = threaded};
    device->setup_ops = operations;
    device->modes |= INDIO_BUFFER_TRIGGERED;
    return 0;
}
SERVED(iio_triggered_buffer_setup_ext);

void iio_triggered_buffer_cleanup(struct iio_dev *device)
{
    heap_give(device->pollfunc);
    device->pollfunc = NULL;
}
SERVED(iio_triggered_buffer_cleanup);

static void clean_up(void *device)
{
    iio_triggered_buffer_cleanup(device);
}

int devm_iio_triggered_buffer_setup_ext(struct device *parent, struct iio_dev *device,
                                        irq_handler_t first, irq_handler_t threaded,
                                        enum iio_buffer_direction direction,
                                        const struct iio_buffer_setup_ops *operations,
                                        const struct iio_dev_attr **attributes)
{
    return iio_triggered_buffer_setup_ext(device, first, threaded, direction, operations,
                                          attributes)
               ?: managed_add(clean_up, device);
}
SERVED(devm_iio_triggered_buffer_setup_ext);

irqreturn_t iio_pollfunc_store_time(int irq, void *function)
{
    ((struct iio_poll_func *)function)->timestamp = (s64)bh_now_ns();
    return IRQ_WAKE_THREAD;
}
SERVED(iio_pollfunc_store_time);
