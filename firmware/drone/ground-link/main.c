/* One connection to the ground station, from its opening to its end. Ground control starts this
 * enclave anew for the next, so nothing that Linux or the network did to it lasts. */
#include "drone/common/program.h"
#include "drone/common/uplink.h"
#include "drone/ground-link/socket.h"
#include "drone/ground-link/tls.h"

static const uint64_t NEWS_NS = 500 * BH_MS;

static struct bh_topic uplink_topic, downlink_topic, link_topic;

static void tell_ground_control(void)
{
    static uint64_t next_ns;
    if (is_due(&next_ns, bh_now_ns(), NEWS_NS))
        bh_publish(&link_topic, &(struct link_news){.is_ending = false}, sizeof(struct link_news));
}

/* The number of whole messages that came, or -1 if the connection is over. */
static int pass_orders_on(void)
{
    static struct station_order order;
    static size_t filled;
    int orders = 0;
    for (int reads = 0; reads < 2 * STATION_WINDOW; reads++) {
        int bytes = tls_read((uint8_t *)&order + filled, sizeof order - filled);
        if (bytes <= 0)
            return bytes < 0 ? -1 : orders;
        filled = (filled + (size_t)bytes) % sizeof order;
        if (filled)
            continue;
        if (order.version != STATION_VERSION) {
            bh_log("the station speaks version %u, not %u", order.version, STATION_VERSION);
            return -1;
        }
        if (order.kind != STATION_BEAT)
            bh_publish(&uplink_topic, &order, sizeof order);
        orders++;
    }
    return orders;
}

static void converse(void)
{
    uint64_t heard_ns = bh_now_ns();
    for (int orders; (orders = pass_orders_on()) >= 0;) {
        heard_ns = orders ? bh_now_ns() : heard_ns;
        if (bh_now_ns() - heard_ns > STATION_SILENCE_MS * BH_MS) {
            bh_log("lost the station: it has fallen silent");
            return;
        }
        struct station_report report;
        if (receive_newest(&downlink_topic, &report, sizeof report) &&
            !tls_write(&report, sizeof report))
            return;
        tell_ground_control();
        if (!orders)
            socket_wait(&downlink_topic, bh_now_ns() + NEWS_NS);
    }
}

static const struct link_settings *load_link_settings(void)
{
    size_t bytes = 0;
    const struct link_settings *settings = bh_settings(&bytes);
    if (bytes == sizeof *settings && settings->version == STATION_VERSION)
        return settings;
    bh_log("the settings are not keys and certificates of version %d", STATION_VERSION);
    return NULL;
}

int main(void)
{
    const struct link_settings *settings = load_link_settings();
    if (!settings || !advertise(&uplink_topic, "uplink") ||
        !subscribe(&downlink_topic, "downlink") || !advertise(&link_topic, "link") ||
        !tls_prepare(settings))
        return 1;
    if (!socket_connect(tell_ground_control))
        bh_log("cannot reach the station through Linux");
    else if (tls_shake_hands(tell_ground_control))
        converse();
    socket_close();
    bh_publish(&link_topic, &(struct link_news){.is_ending = true}, sizeof(struct link_news));
    return 0;
}
