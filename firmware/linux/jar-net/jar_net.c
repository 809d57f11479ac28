// SPDX-License-Identifier: GPL-2.0
/* A network driver for the jar, with two interfaces and no hardware. `jar-sink` counts each packet
 * and frees it, as Linux's `dummy` does. `jar-mirror` swaps the addresses of an IPv4 packet and
 * receives it, so that this machine answers for every neighbour. The swap keeps all checksums. */
#include <bulkhead_jar.h>
#include <linux/etherdevice.h>
#include <linux/ip.h>

#define HEADER_BYTES (ETH_HLEN + sizeof(struct iphdr))

JAR_DRIVER(0, 16);

static void release_packet(void *packet)
{
    dev_kfree_skb_any(packet);
}

JAR_KIND(packet, release_packet);

static struct iphdr *ip_of(const struct sk_buff *skb)
{
    return (struct iphdr *)(skb->data + ETH_HLEN);
}

static int receive(struct sk_buff *skb)
{
    return dev_forward_skb(skb->dev, skb);
}

/* Once the kernel has a packet back, the driver may neither write to it nor hand it over again. */
#define TAKE_BACK(skb)                                                                             \
    do {                                                                                           \
        JAR_CHECK_HELD(skb, packet);                                                               \
        JAR_PURGE((skb)->head, skb_end_offset(skb));                                               \
        JAR_PURGE(skb, sizeof *(skb));                                                             \
    } while (0)

JAR_IMPORT_VOID(consume_skb, (struct sk_buff *), TAKE_BACK(arg0), );
JAR_IMPORT(int, receive, (struct sk_buff *), TAKE_BACK(arg0), );

/* Inside. Linux's lock on the queue keeps two cores from counting at once. */

static void sink(struct sk_buff *skb, struct net_device *device)
{
    JAR_WRITE(device->stats.tx_packets, ++);
    JAR_WRITE(device->stats.tx_bytes, +=, skb->len);
    consume_skb_import(skb);
}

static void mirror(struct sk_buff *skb, struct net_device *device)
{
    struct iphdr *ip = ip_of(skb);
    __be32 source = ip->saddr, destination = ip->daddr;
    JAR_WRITE(ip->saddr, =, destination);
    JAR_WRITE(ip->daddr, =, source);
    JAR_WRITE(device->stats.tx_packets, ++);
    JAR_WRITE(device->stats.tx_bytes, +=, skb->len);

    unsigned int bytes = skb->len;
    if (receive_import(skb) != NET_RX_SUCCESS)
        return;
    JAR_WRITE(device->stats.rx_packets, ++);
    JAR_WRITE(device->stats.rx_bytes, +=, bytes);
}

/* The boundary. */

#define HAND_OVER(skb, device)                                                                     \
    do {                                                                                           \
        JAR_GIVE(skb, packet);                                                                     \
        JAR_ALLOW(&(device)->stats, sizeof(device)->stats);                                        \
    } while (0)

JAR_WRAP_VOID(sink, (struct sk_buff *, struct net_device *), HAND_OVER(arg0, arg1),
              arg1->stats.tx_errors += failed);
JAR_WRAP_VOID(mirror, (struct sk_buff *, struct net_device *), HAND_OVER(arg0, arg1);
              JAR_ALLOW(&ip_of(arg0)->addrs, sizeof ip_of(arg0)->addrs),
              arg1->stats.tx_errors += failed);

/* Whatever the driver does, the packet is gone, so it is not asked for the result. */
static netdev_tx_t send_to_sink(struct sk_buff *skb, struct net_device *device)
{
    sink_wrapper(skb, device);
    return NETDEV_TX_OK;
}

static netdev_tx_t send_to_mirror(struct sk_buff *skb, struct net_device *device)
{
    if (skb->protocol == htons(ETH_P_IP) && !skb_ensure_writable(skb, HEADER_BYTES)) {
        mirror_wrapper(skb, device);
    } else {
        device->stats.tx_dropped++;
        kfree_skb(skb);
    }
    return NETDEV_TX_OK;
}

static struct interface {
    const char *name;
    struct net_device_ops operations;
    struct net_device *device;
} interfaces[] = {
    {"jar-sink", {.ndo_start_xmit = send_to_sink}},
    {"jar-mirror", {.ndo_start_xmit = send_to_mirror}},
};

static int add(struct interface *interface)
{
    struct net_device *device = alloc_netdev(0, interface->name, NET_NAME_PREDICTABLE, ether_setup);
    if (!device)
        return -ENOMEM;
    device->netdev_ops = &interface->operations;
    device->flags = (device->flags | IFF_NOARP) & ~IFF_MULTICAST;
    device->priv_flags = (device->priv_flags | IFF_NO_QUEUE) & ~IFF_TX_SKB_SHARING;
    device->needs_free_netdev = true;
    eth_hw_addr_random(device);
    int error = register_netdev(device);
    if (error)
        free_netdev(device);
    else
        interface->device = device;
    return error;
}

static void end(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(interfaces); i++)
        if (interfaces[i].device)
            unregister_netdev(interfaces[i].device);
}

static int begin(void)
{
    int error = 0;
    for (size_t i = 0; i < ARRAY_SIZE(interfaces) && !error; i++)
        error = add(&interfaces[i]);
    if (error)
        end();
    return error;
}

module_jar_driver(begin, end);
MODULE_DESCRIPTION("A dummy network driver for the jar");
MODULE_LICENSE("GPL");
