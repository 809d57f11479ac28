// SPDX-License-Identifier: GPL-2.0
/* Socket buffers of one frame each, from the driver's heap. No two share their data. */
#include <linux/can/error.h>

#include "can.h"

struct buffer {
    struct sk_buff skb;
    struct can_skb_priv head;
};

struct sk_buff *alloc_can_skb(struct net_device *device, struct can_frame **frame)
{
    struct buffer *buffer = heap_take(sizeof(*buffer) + CAN_MTU);
    *frame = buffer ? buffer->head.cf : NULL;
    if (!buffer)
        return NULL;
    struct sk_buff *skb = &buffer->skb;
    skb->dev = device;
    skb->protocol = htons(ETH_P_CAN);
    skb->head = (u8 *)&buffer->head;
    skb->data = (u8 *)*frame;
    skb->len = CAN_MTU;
    skb->tail = skb->end = sizeof(buffer->head) + CAN_MTU;
    skb->users.refs.counter = 1;
    return skb;
}
SERVED(alloc_can_skb);

struct sk_buff *alloc_can_err_skb(struct net_device *device, struct can_frame **frame)
{
    struct sk_buff *skb = alloc_can_skb(device, frame);
    if (skb)
        **frame = (struct can_frame){.can_id = CAN_ERR_FLAG, .len = CAN_ERR_DLC};
    return skb;
}
SERVED(alloc_can_err_skb);

void dev_kfree_skb_any_reason(struct sk_buff *skb, enum skb_drop_reason reason)
{
    if (skb && !--skb->users.refs.counter)
        heap_give(skb);
}
SERVED(dev_kfree_skb_any_reason);

bool can_dropped_invalid_skb(struct net_device *device, struct sk_buff *skb)
{
    if (skb->protocol == htons(ETH_P_CAN) && can_is_can_skb(skb))
        return false;
    device->stats.tx_dropped++;
    dev_kfree_skb_any(skb);
    return true;
}
SERVED(can_dropped_invalid_skb);

static struct sk_buff **echo_at(struct net_device *device, unsigned int index)
{
    struct can_priv *can = netdev_priv(device);
    if (index >= can->echo_skb_max)
        give_up("the driver names frame %u of the %u that it can send", index, can->echo_skb_max);
    return &can->echo_skb[index];
}

int can_put_echo_skb(struct sk_buff *skb, struct net_device *device, unsigned int index,
                     unsigned int wire_bytes)
{
    struct sk_buff **echo = echo_at(device, index);
    if (*echo) {
        dev_kfree_skb_any(skb);
        return -EBUSY;
    }
    can_skb_prv(skb)->frame_len = wire_bytes;
    *echo = skb;
    return 0;
}
SERVED(can_put_echo_skb);

void can_free_echo_skb(struct net_device *device, unsigned int index, unsigned int *wire_bytes)
{
    struct sk_buff **echo = echo_at(device, index);
    if (*echo && wire_bytes)
        *wire_bytes = can_skb_prv(*echo)->frame_len;
    dev_kfree_skb_any(*echo);
    *echo = NULL;
}
SERVED(can_free_echo_skb);

/* Linux would show the frame to the device's other sockets. Here the sender's is the only one. */
unsigned int can_get_echo_skb(struct net_device *device, unsigned int index,
                              unsigned int *wire_bytes)
{
    struct sk_buff *skb = *echo_at(device, index);
    unsigned int bytes = skb ? can_skb_get_data_len(skb) : 0;
    can_free_echo_skb(device, index, wire_bytes);
    return bytes;
}
SERVED(can_get_echo_skb);
