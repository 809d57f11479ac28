/* Ground control with a ground station. It answers the planner from the mission that the station
 * has sent, and keeps one child, ground-link, to hold a connection. It waits for neither: the
 * child runs on a donation, and the loader only in the time that this program leaves. */
#include "drone/common/program.h"
#include "drone/common/uplink.h"

/* A child that faults says nothing. One that is only slow is safe, as it still holds the donation
 * that a second would need. */
static const uint64_t LINK_SILENCE_NS = 10 * BH_SECOND;

static struct bh_topic relay_wanted, relay_mission, relay_odometry, relay_status, relay_battery,
    relay_uplink, relay_downlink, relay_link;

static void take_orders(struct uplink *uplink)
{
    _Static_assert((int)STATION_WINDOW <= (int)RECEIVE_LIMIT, "a window is taken in one job");
    for (int i = 0; i < RECEIVE_LIMIT; i++) {
        struct station_order order;
        int size = bh_receive(&relay_uplink, &order, sizeof order, NULL);
        if (size == BH_E_EMPTY)
            return;
        bool was_whole = uplink->count;
        switch (size == sizeof order ? uplink_take(uplink, &order) : UPLINK_IGNORED) {
        case UPLINK_TAKEN:
            bh_note(STATION_NOTE_TAKEN, uplink_fingerprint(&order));
            if (was_whole)
                bh_log("the station changed objective %u", order.index);
            else if (uplink->count)
                bh_log("the station sent a mission of %u objectives", uplink->count);
            break;
        case UPLINK_LATE:
            bh_note(STATION_NOTE_LATE, uplink_fingerprint(&order));
            bh_log("too late to change objective %u: the planner has it", order.index);
            break;
        case UPLINK_UNSOUND:
            bh_note(STATION_NOTE_LATE, uplink_fingerprint(&order));
            bh_log("order %u of the station makes no sense", order.serial);
            break;
        case UPLINK_IGNORED:
            break;
        }
    }
}

static void answer_the_planner(struct uplink *uplink)
{
    struct mission_request request;
    struct mission_item item;
    if (receive_newest(&relay_wanted, &request, sizeof request) &&
        uplink_serve(uplink, request.index, &item))
        bh_publish(&relay_mission, &item, sizeof item);
}

static void report_to_the_station(const struct uplink *uplink)
{
    static struct odometry odometry;
    static struct autopilot_status status;
    static struct battery_level battery;
    receive_newest(&relay_odometry, &odometry, sizeof odometry);
    receive_newest(&relay_status, &status, sizeof status);
    receive_newest(&relay_battery, &battery, sizeof battery);
    struct station_report report = {
        .version = STATION_VERSION,
        .autopilot_flags = (uint8_t)status.flags,
        .battery_percent = (uint8_t)battery.percent,
        .orders_taken = uplink->orders_taken,
        .objectives_served = uplink->served,
        .odometry_ms = (uint32_t)(odometry.time_ns / BH_MS),
        .north_m = odometry.position.north,
        .east_m = odometry.position.east,
        .up_m = odometry.up_m,
        .north_m_s = odometry.velocity.north,
        .east_m_s = odometry.velocity.east,
        .yaw_rad = odometry.yaw_rad,
    };
    bh_publish(&relay_downlink, &report, sizeof report);
}

static void keep_a_link(const struct relay_settings *settings)
{
    static uint64_t spawn_ns;
    uint64_t now_ns = bh_now_ns();
    struct link_news news;
    if (receive_newest(&relay_link, &news, sizeof news)) {
        /* One that is ending needs a moment to give its donation back. */
        spawn_ns = now_ns + (news.is_ending ? 1 : LINK_SILENCE_NS);
    }
    if (now_ns < spawn_ns)
        return;
    struct bh_donation donation = {settings->link_budget_us * 1000ULL, settings->link_memory_bytes,
                                   0};
    int status = bh_spawn("ground-link", &donation, 0);
    bool is_loading = status == BH_OK || status == BH_E_TIMEOUT;
    if (!is_loading)
        bh_log("cannot start ground-link: %s", bh_status_text(status));
    spawn_ns = now_ns + (is_loading ? LINK_SILENCE_NS : BH_SECOND);
}

static const struct relay_settings *find_relay_settings(void)
{
    size_t bytes = 0;
    const struct relay_settings *settings = bh_settings(&bytes);
    return bytes == sizeof *settings && settings->magic == STATION_RELAY_MAGIC ? settings : NULL;
}

int main(void)
{
    const struct relay_settings *settings = find_relay_settings();
    if (!settings || bh_brk(sizeof(struct uplink)) < 0) {
        bh_log(settings ? "no memory for a mission" : "the settings are not for a ground station");
        return 1;
    }
    if (!subscribe(&relay_wanted, "wanted") || !advertise(&relay_mission, "mission") ||
        !subscribe(&relay_odometry, "odometry") || !subscribe(&relay_status, "status") ||
        !subscribe(&relay_battery, "battery") || !subscribe(&relay_uplink, "uplink") ||
        !advertise(&relay_downlink, "downlink") || !subscribe(&relay_link, "link"))
        return 1;

    struct uplink *uplink = (struct uplink *)BH_HEAP;
    for (;;) {
        bh_next_period();
        take_orders(uplink);
        answer_the_planner(uplink);
        report_to_the_station(uplink);
        keep_a_link(settings);
    }
}
