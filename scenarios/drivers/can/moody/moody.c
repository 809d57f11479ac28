// SPDX-License-Identifier: GPL-2.0
/* A CAN driver that does on request what QEMU's chip never does. It sends nothing, and hands each
 * frame back as received. Any frame from the bus wakes its queue. */
#include <linux/can/dev.h>
#include <linux/interrupt.h>
#include <linux/module.h>
#include <linux/pci.h>

#include "abi/card.h"

/* By a frame's identifier. Its first two bytes are the arguments, and the first the result. */
enum request { STOP_QUEUE = 0x701, BE_BUSY, CHANGE_STATE, TELL_TIME };

enum { MODE = 0, COMMAND = 1, ENABLED_INTERRUPTS = 4, FIRST_MASK = 20, MASKS = 4, DIVIDER = 31 };
enum { RELEASE_FRAME = 0x04, ON_RECEPTION = 0x01, PELICAN = 0x80 };
enum { BRIDGE_INTERRUPTS = 0x38, BRIDGE_PASSES_ON = 0x2000 };

static const struct can_bittiming_const limits = {"moody", 1, 16, 1, 8, 4, 1, 64, 1};
static void __iomem *chip;

static irqreturn_t on_interrupt(int interrupt, void *device)
{
    iowrite8(RELEASE_FRAME, chip + COMMAND);
    netif_wake_queue(device);
    return IRQ_HANDLED;
}

static void change_state(struct net_device *device, enum can_state tx, enum can_state rx)
{
    struct can_frame *report;
    struct sk_buff *skb = alloc_can_err_skb(device, &report);
    can_change_state(device, report, tx, rx);
    if (tx == CAN_STATE_BUS_OFF)
        can_bus_off(device);
    if (skb)
        netif_rx(skb);
}

static netdev_tx_t transmit(struct sk_buff *skb, struct net_device *device)
{
    static unsigned long last_jiffies;
    static u8 refusals;
    struct can_frame frame = *(struct can_frame *)skb->data, *back;
    if (frame.can_id == BE_BUSY && refusals++ < frame.data[0])
        return NETDEV_TX_BUSY;
    dev_kfree_skb_any(skb);
    switch (frame.can_id) {
    case STOP_QUEUE:
        netif_stop_queue(device);
        break;
    case BE_BUSY:
        frame.data[0] = refusals;
        break;
    case CHANGE_STATE:
        change_state(device, frame.data[0], frame.data[1]);
        return NETDEV_TX_OK;
    case TELL_TIME:
        frame.data[0] = (jiffies - last_jiffies) * MSEC_PER_SEC / HZ;
        last_jiffies = jiffies;
        break;
    default:
        break;
    }
    skb = alloc_can_skb(device, &back);
    if (skb) {
        *back = frame;
        netif_rx(skb);
    }
    return NETDEV_TX_OK;
}

static int set_mode(struct net_device *device, enum can_mode mode)
{
    struct can_priv *can = netdev_priv(device);
    can->state = CAN_STATE_ERROR_ACTIVE;
    netif_wake_queue(device);
    return 0;
}

static int open_device(struct net_device *device)
{
    return open_candev(device) ?: set_mode(device, CAN_MODE_START);
}

static const struct net_device_ops operations = {.ndo_open = open_device,
                                                 .ndo_start_xmit = transmit};

static int probe(struct pci_dev *card, const struct pci_device_id *id)
{
    struct net_device *device = alloc_candev(sizeof(struct can_priv), 0);
    void __iomem *bridge = pci_iomap(card, 0, 0);
    chip = pci_iomap(card, 1, 0);
    if (!device || !bridge || !chip || pci_enable_device(card))
        return -ENODEV;
    iowrite8(PELICAN, chip + DIVIDER);
    for (int mask = 0; mask < MASKS; mask++)
        iowrite8(U8_MAX, chip + FIRST_MASK + mask);
    iowrite8(0, chip + MODE);
    iowrite8(ON_RECEPTION, chip + ENABLED_INTERRUPTS);
    iowrite32(BRIDGE_PASSES_ON, bridge + BRIDGE_INTERRUPTS);

    struct can_priv *can = netdev_priv(device);
    can->clock.freq = 8000000;
    can->bittiming_const = &limits;
    can->do_set_mode = set_mode;
    device->netdev_ops = &operations;
    device->flags |= IFF_ECHO;
    SET_NETDEV_DEV(device, &card->dev);
    return register_candev(device) ?: request_irq(card->irq, on_interrupt, 0, "moody", device);
}

static const struct pci_device_id ids[] = {{PCI_DEVICE(BH_CARD_VENDOR, BH_CARD_PRODUCT)}, {}};
static struct pci_driver moody = {.name = "moody", .id_table = ids, .probe = probe};

module_pci_driver(moody);
MODULE_DESCRIPTION("A CAN driver that is busy, stops its queue or fails, on request");
MODULE_LICENSE("GPL");
