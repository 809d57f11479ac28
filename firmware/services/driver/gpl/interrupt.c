// SPDX-License-Identifier: GPL-2.0
/* The device's one interrupt, which is taken as a level, between other calls into the driver. */
#include <linux/interrupt.h>

#include "shim.h"

enum { MOST_UNHANDLED = 1000 };

static void (*set_enabled)(bool is_enabled);

static struct {
    irq_handler_t first, threaded;
    void *argument;
    const char *name;
    unsigned int unhandled; /* in a row */
    bool is_requested;
} line;

void interrupt_attach(void (*setter)(bool is_enabled))
{
    set_enabled = setter;
}

void interrupt_serve(void)
{
    if (!line.is_requested)
        return;
    irqreturn_t result =
        line.first ? GATED(line.first)(DEVICE_IRQ, line.argument) : IRQ_WAKE_THREAD;
    if (result == IRQ_WAKE_THREAD && line.threaded)
        result = GATED(line.threaded)(DEVICE_IRQ, line.argument);
    line.unhandled = result == IRQ_NONE ? line.unhandled + 1 : 0;
    if (line.unhandled == MOST_UNHANDLED)
        give_up("the driver has disowned its interrupt %d times in a row", MOST_UNHANDLED);
}

int request_threaded_irq(unsigned int irq, irq_handler_t first, irq_handler_t threaded,
                         unsigned long flags, const char *name, void *argument)
{
    if (irq != DEVICE_IRQ || !set_enabled || (!first && !threaded) || flags & IRQF_NO_AUTOEN)
        return -EINVAL;
    if (line.is_requested)
        return -EBUSY;
    line = (typeof(line)){first, threaded, argument, name, .is_requested = true};
    set_enabled(true);
    return 0;
}
SERVED(request_threaded_irq);

const void *free_irq(unsigned int irq, void *argument)
{
    if (irq != DEVICE_IRQ || !line.is_requested || argument != line.argument)
        return NULL;
    line.is_requested = false;
    set_enabled(false);
    return line.name;
}
SERVED(free_irq);

static void release(void *argument)
{
    free_irq(DEVICE_IRQ, argument);
}

int devm_request_threaded_irq(struct device *device, unsigned int irq, irq_handler_t first,
                              irq_handler_t threaded, unsigned long flags, const char *name,
                              void *argument)
{
    int error = request_threaded_irq(irq, first, threaded, flags, name, argument);
    return error ? error : managed_add(release, argument);
}
SERVED(devm_request_threaded_irq);
