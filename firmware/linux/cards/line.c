// SPDX-License-Identifier: GPL-2.0
/* A card's interrupt. The secure kernel takes and masks it, and rings the doorbell. */
#include <linux/interrupt.h>
#include <linux/irq.h>

#include "card.h"

/* If the secure kernel has yet to mask it, it does so at the next interrupt. */
static void mask(struct irq_data *data)
{
    struct card *card = irq_data_get_irq_chip_data(data);
    WRITE_ONCE(card->is_listening, false);
}

static void unmask(struct irq_data *data)
{
    struct card *card = irq_data_get_irq_chip_data(data);
    WRITE_ONCE(card->is_listening, true);
    secure_call(BH_CALL_DEVICE_CONTROL, card->handle, BH_CARD_UNMASK, 0);
}

static const struct irq_chip controller = {
    .name = "bulkhead-card",
    .irq_mask = mask,
    .irq_unmask = unmask,
};

static irqreturn_t on_doorbell(int doorbell, void *argument)
{
    struct card *card = argument;
    if (!READ_ONCE(card->is_listening) ||
        secure_call(BH_CALL_DEVICE_CONTROL, card->handle, BH_CARD_IS_MASKED, 0) != 1)
        return IRQ_NONE;
    generic_handle_irq_safe(card->interrupt);
    return IRQ_HANDLED;
}

int line_open(struct card *card, int doorbell)
{
    card->interrupt = irq_alloc_desc(NUMA_NO_NODE);
    if (card->interrupt < 0)
        return card->interrupt;
    irq_set_chip_data(card->interrupt, card);
    irq_set_chip_and_handler(card->interrupt, &controller, handle_level_irq);
    irq_modify_status(card->interrupt, IRQ_NOREQUEST, IRQ_NOPROBE | IRQ_LEVEL);
    return request_irq(doorbell, on_doorbell, IRQF_SHARED | IRQF_ONESHOT, "bulkhead-cards", card);
}
