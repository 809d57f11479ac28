// SPDX-License-Identifier: GPL-2.0
/* The life and the state of a CAN device. The first that a driver registers is brought up. */
#include <linux/can/error.h>
#include <linux/ethtool.h>
#include <linux/if_arp.h>

#include "can.h"

/* The heap aligns to less than Linux's structures ask. */
struct allocation {
    void *block;
    struct netdev_queue queue;
    struct net_device device; /* and then the driver's part, and the frames that it is sending */
};

static struct net_device *own_device;

struct net_device *alloc_candev_mqs(int private_bytes, unsigned int echoes, unsigned int tx_queues,
                                    unsigned int rx_queues)
{
    if (private_bytes < (int)sizeof(struct can_priv) || tx_queues != 1)
        return NULL;
    size_t echoes_at = ALIGN((size_t)private_bytes, sizeof(void *));
    void *block = heap_take(__alignof__(struct allocation) + sizeof(struct allocation) + echoes_at +
                            echoes * sizeof(void *));
    if (!block)
        return NULL;
    struct allocation *all = PTR_ALIGN(block, __alignof__(struct allocation));
    struct net_device *device = &all->device;
    all->block = block;
    all->queue.dev = device;
    device->_tx = &all->queue;
    device->num_tx_queues = device->real_num_tx_queues = 1;
    device->type = ARPHRD_CAN;
    device->mtu = CAN_MTU;
    device->flags = IFF_NOARP;
    struct can_priv *can = netdev_priv(device);
    can->dev = device;
    can->state = CAN_STATE_STOPPED;
    can->echo_skb_max = echoes;
    can->echo_skb = (void *)can + echoes_at;
    return device;
}
SERVED(alloc_candev_mqs);

void free_candev(struct net_device *device)
{
    if (device == own_device)
        give_up("the driver frees a CAN device that is still registered");
    heap_give(container_of(device, struct allocation, device)->block);
}
SERVED(free_candev);

static u32 preset_bitrate(void)
{
    unsigned int bitrate = 0;
    for (int index = 0; index < BH_DRIVER_PRESETS && settings->presets[index].field[0]; index++) {
        const struct bh_preset *preset = &settings->presets[index];
        if (strcmp(preset->field, "bitrate") != 0)
            give_up("cannot set %s: a CAN device has only a bitrate", preset->field);
        if (kstrtouint(preset->text, 10, &bitrate))
            give_up("the bitrate %s is not a number of bits a second", preset->text);
    }
    if (!bitrate)
        give_up("a CAN device needs a bitrate in `set`");
    return bitrate;
}

static void set_bitrate(struct can_priv *can, u32 bitrate)
{
    can->bittiming.bitrate = bitrate;
    if (!can->bittiming_const)
        give_up("the driver does not say which bit timings its controller has");
    if ((can->bitrate_max && bitrate > can->bitrate_max) ||
        !can_find_timing(&can->bittiming, can->bittiming_const, can->clock.freq))
        give_up("%s cannot run at %u bit/s", settings->device, bitrate);
    int error = can->do_set_bittiming ? GATED(can->do_set_bittiming)(own_device) : 0;
    if (error)
        give_up("cannot set the bit timing: error %d", error);
}

static void bring_up(void)
{
    set_bitrate(netdev_priv(own_device), preset_bitrate());
    __set_bit(__LINK_STATE_START, &own_device->state);
    int error = GATED(own_device->netdev_ops->ndo_open)(own_device);
    if (error)
        give_up("cannot bring %s up: error %d", settings->device, error);
    own_device->flags |= IFF_UP;
    can_traffic_start(own_device);
}

int register_candev(struct net_device *device)
{
    device->reg_state = NETREG_REGISTERED;
    __set_bit(__LINK_STATE_PRESENT, &device->state);
    __set_bit(__LINK_STATE_NOCARRIER, &device->state);
    if (own_device) {
        bh_log("%s has a further channel, which stays down", settings->device);
        return 0;
    }
    scnprintf(device->name, sizeof(device->name), "%s", settings->device);
    own_device = device;
    device_on_ready(bring_up);
    return 0;
}
SERVED(register_candev);

void unregister_candev(struct net_device *device)
{
    device->reg_state = NETREG_UNREGISTERED;
    if (device != own_device)
        return;
    if (netif_running(device))
        give_up("the driver has withdrawn %s while it was up", settings->device);
    own_device = NULL;
    device_on_ready(NULL);
}
SERVED(unregister_candev);

int open_candev(struct net_device *device)
{
    const struct can_priv *can = netdev_priv(device);
    if (!can->bittiming.bitrate)
        return -EINVAL;
    __clear_bit(__LINK_STATE_NOCARRIER, &device->state);
    return 0;
}
SERVED(open_candev);

void close_candev(struct net_device *device)
{
    const struct can_priv *can = netdev_priv(device);
    for (unsigned int index = 0; index < can->echo_skb_max; index++)
        can_free_echo_skb(device, index, NULL);
}
SERVED(close_candev);

/* A topic's frames are classic ones. */
int can_change_mtu(struct net_device *device, int bytes)
{
    return device->flags & IFF_UP ? -EBUSY : bytes == CAN_MTU ? 0 : -EINVAL;
}
SERVED(can_change_mtu);

int ethtool_op_get_ts_info(struct net_device *device, struct kernel_ethtool_ts_info *info)
{
    info->so_timestamping = SOF_TIMESTAMPING_RX_SOFTWARE | SOF_TIMESTAMPING_SOFTWARE;
    info->phc_index = -1;
    return 0;
}
SERVED(ethtool_op_get_ts_info);

/* What an error frame says of one direction, if that is the worse one. */
static u8 report_of(enum can_state state, enum can_state other, u8 warning, u8 passive)
{
    const u8 reports[CAN_STATE_MAX] = {[CAN_STATE_ERROR_ACTIVE] = CAN_ERR_CRTL_ACTIVE,
                                       [CAN_STATE_ERROR_WARNING] = warning,
                                       [CAN_STATE_ERROR_PASSIVE] = passive};
    return state >= other && state < CAN_STATE_MAX ? reports[state] : 0;
}

void can_change_state(struct net_device *device, struct can_frame *frame, enum can_state tx,
                      enum can_state rx)
{
    struct can_priv *can = netdev_priv(device);
    enum can_state state = max(tx, rx);
    if (state == can->state)
        return;
    if (state > can->state) {
        can->can_stats.error_warning += state == CAN_STATE_ERROR_WARNING;
        can->can_stats.error_passive += state == CAN_STATE_ERROR_PASSIVE;
        can->can_stats.bus_off += state == CAN_STATE_BUS_OFF;
    }
    can->state = state;
    if (frame && state == CAN_STATE_BUS_OFF) {
        frame->can_id |= CAN_ERR_BUSOFF;
    } else if (frame) {
        frame->can_id |= CAN_ERR_CRTL;
        frame->data[1] |= report_of(tx, rx, CAN_ERR_CRTL_TX_WARNING, CAN_ERR_CRTL_TX_PASSIVE) |
                          report_of(rx, tx, CAN_ERR_CRTL_RX_WARNING, CAN_ERR_CRTL_RX_PASSIVE);
    }
}
SERVED(can_change_state);

static void end_for_bus_off(void)
{
    give_up("%s has gone bus-off", settings->device);
}

/* A restart of the enclave resets the controller. First the driver passes on its error frame. */
void can_bus_off(struct net_device *device)
{
    static struct chore ending = {end_for_bus_off, NULL, 0};
    __set_bit(__LINK_STATE_NOCARRIER, &device->state);
    chore_add(&ending);
}
SERVED(can_bus_off);
