// SPDX-License-Identifier: GPL-2.0
/* The chip's line as one of Linux's interrupts. "High" is asserted, whichever polarity the driver
 * names. It is taken on the edge unless the driver asks for the level. */
#include <linux/irq.h>
#include <linux/irqdesc.h>
#include <linux/module.h>

#include "adapter.h"

static bool is_due(const struct line *line)
{
    smp_mb(); /* Of a rise and an unmasking at once, one sees the other. */
    return READ_ONCE(line->is_high) && !READ_ONCE(line->is_masked);
}

void line_follow(struct line *line, bool is_high, bool has_risen)
{
    has_risen |= is_high && !line->is_high;
    WRITE_ONCE(line->is_high, is_high);
    if (READ_ONCE(line->is_level) ? is_due(line) : has_risen)
        generic_handle_irq_safe(line->interrupt);
}

static void raise_again(struct irq_work *work)
{
    struct line *line = container_of(work, struct line, again);
    if (is_due(line))
        generic_handle_irq_safe(line->interrupt);
}

static void mask(struct irq_data *data)
{
    struct line *line = irq_data_get_irq_chip_data(data);
    WRITE_ONCE(line->is_masked, true);
}

/* Linux holds the interrupt's lock here, so a level that is still high has to come back later. */
static void unmask(struct irq_data *data)
{
    struct line *line = irq_data_get_irq_chip_data(data);
    WRITE_ONCE(line->is_masked, false);
    if (line->is_level && is_due(line))
        irq_work_queue(&line->again);
}

static void acknowledge(struct irq_data *data)
{
}

static int set_type(struct irq_data *data, unsigned int type)
{
    struct line *line = irq_data_get_irq_chip_data(data);
    WRITE_ONCE(line->is_level, type & IRQ_TYPE_LEVEL_MASK);
    irq_set_handler_locked(data, line->is_level ? handle_level_irq : handle_edge_irq);
    return 0;
}

static const struct irq_chip controller = {
    .name = "bulkhead-i2c",
    .irq_mask = mask,
    .irq_unmask = unmask,
    .irq_ack = acknowledge,
    .irq_set_type = set_type,
};

int line_open(struct line *line)
{
    int interrupt = irq_alloc_desc(NUMA_NO_NODE);
    if (interrupt < 0)
        return interrupt;
    *line = (struct line){.interrupt = interrupt, .is_masked = true};
    init_irq_work(&line->again, raise_again);
    irq_set_chip_data(interrupt, line);
    irq_set_chip_and_handler(interrupt, &controller, handle_edge_irq);
    irq_modify_status(interrupt, IRQ_NOREQUEST, IRQ_NOPROBE);
    return 0;
}
