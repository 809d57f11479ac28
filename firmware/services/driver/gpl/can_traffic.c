// SPDX-License-Identifier: GPL-2.0
/* Frames between the device and its topics. While its queue is stopped they wait in the topic. */
#include "can.h"

#define RETRY_NS BH_MS

static struct net_device *own_device;
static struct bh_topic received, sends;
static struct sk_buff *refused; /* by the driver, which is to be offered it again */
static bool is_locked;

int netif_rx(struct sk_buff *skb)
{
    const struct can_frame *frame = (const void *)skb->data;
    struct bh_can_frame message = {
        .time_ns = bh_now_ns(), .id = frame->can_id, .bytes = frame->len};
    memcpy(message.data, frame->data, sizeof(message.data));
    bool is_passed = own_device && skb->dev == own_device && can_is_can_skb(skb) &&
                     bh_publish(&received, &message, sizeof(message)) >= 0;
    dev_kfree_skb_any(skb);
    return is_passed ? NET_RX_SUCCESS : NET_RX_DROP;
}
SERVED(netif_rx);

static struct sk_buff *take(void)
{
    static bool has_complained;
    struct bh_can_frame message;
    int bytes = bh_receive(&sends, &message, sizeof(message), NULL);
    if (bytes == BH_E_EMPTY)
        return NULL;
    if (bytes != sizeof(message) || message.bytes > CAN_MAX_DLEN) {
        if (!has_complained)
            bh_log("a message to send is no CAN frame; all such are dropped");
        has_complained = true;
        return NULL;
    }
    struct can_frame *frame;
    struct sk_buff *skb = alloc_can_skb(own_device, &frame);
    if (!skb)
        give_up("the driver's heap has no room for a frame");
    frame->can_id = message.id;
    frame->len = message.bytes;
    memcpy(frame->data, message.data, message.bytes);
    return skb;
}

static bool may_send(void)
{
    return !is_locked && netif_carrier_ok(own_device) && !netif_queue_stopped(own_device);
}

static void send_one(void);
static struct chore sending = {send_one, NULL, BH_NEVER};

/* A driver stops its queue with no call, so this looks both before and after. */
static void send_one(void)
{
    struct sk_buff *skb = !may_send() ? NULL : refused ?: take();
    if (skb) {
        netdev_tx_t result = GATED(own_device->netdev_ops->ndo_start_xmit)(skb, own_device);
        refused = dev_xmit_complete(result) ? NULL : skb;
    }
    sending.source = may_send() && !refused ? &sends.source : NULL;
    if (may_send() && refused)
        sending.due_ns = bh_now_ns() + RETRY_NS;
}

static void resume(void)
{
    if (refused)
        sending.due_ns = 0;
    else
        sending.source = &sends.source;
}

void netif_tx_wake_queue(struct netdev_queue *queue)
{
    __clear_bit(__QUEUE_STATE_DRV_XOFF, &queue->state);
    resume();
}
SERVED(netif_tx_wake_queue);

void netif_tx_lock(struct net_device *device)
{
    if (is_locked)
        give_up("the driver waits for the lock of its queue, which it holds");
    is_locked = true;
}
SERVED(netif_tx_lock);

void netif_tx_unlock(struct net_device *device)
{
    is_locked = false;
    resume();
}
SERVED(netif_tx_unlock);

void can_traffic_start(struct net_device *device)
{
    open_topic(&received, BH_PUBLISHER, settings->topic);
    own_device = device;
    if (!settings->sends[0])
        return;
    open_topic(&sends, BH_SUBSCRIBER, settings->sends);
    chore_add(&sending);
    resume();
}
