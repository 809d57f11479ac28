// SPDX-License-Identifier: GPL-2.0
/* Offers Linux's cards to its own PCI drivers. The module cannot be unloaded. */
#include <linux/io.h>
#include <linux/module.h>
#include <linux/of_irq.h>
#include <linux/slab.h>

#include "card.h"

static char *cards[BH_MAX_DEVICES];
static int card_count;
module_param_array(cards, charp, &card_count, 0444);
MODULE_PARM_DESC(cards, "The cards to open, by their names in the rules");

static int find_registers(struct card *card)
{
    card->handle = secure_call(BH_CALL_DEVICE_OPEN, virt_to_phys(card->name), 0, 0);
    if (card->handle < 0)
        return -EACCES;
    int page = secure_call(BH_CALL_DEVICE_CONTROL, card->handle, BH_CARD_MAP, 0);
    card->registers = DEFINE_RES_MEM_NAMED((u64)page * BH_PAGE_BYTES, BH_PAGE_BYTES, card->name);
    int error = page < 0 ? -ENODEV : request_resource(&iomem_resource, &card->registers);
    if (error)
        secure_call(BH_CALL_CLOSE, card->handle, 0, 0);
    return error;
}

static int open_card(const char *name, int doorbell)
{
    struct card *card = kzalloc(sizeof(*card), GFP_KERNEL);
    if (!card)
        return -ENOMEM;
    int error = strscpy(card->name, name) < 0 ? -EINVAL : find_registers(card);
    if (error) {
        kfree(card);
        return error;
    }
    return line_open(card, doorbell) ?: bridge_open(card);
}

static int __init begin(void)
{
    struct device_node *node = of_find_compatible_node(NULL, NULL, "bulkhead,kernel");
    int doorbell = node ? of_irq_get(node, 0) : 0;
    of_node_put(node);
    if (doorbell <= 0)
        return -ENODEV;
    /* One that fails does not fail the load, as the others are in use by then. */
    for (int index = 0; index < card_count; index++) {
        int error = open_card(cards[index], doorbell);
        if (error)
            pr_err("bulkhead: cannot open the card %s: %pe\n", cards[index], ERR_PTR(error));
    }
    return 0;
}

module_init(begin);
MODULE_DESCRIPTION("The PCI cards that the Bulkhead secure kernel gives to Linux");
MODULE_LICENSE("GPL");
