/* The battery fence. It recalls the planner and does not command RTL, because the autopilot's
 * own way home is straight, through whatever stands there. */
#include "drone/battery/reserve.h"
#include "drone/battery/tether.h"
#include "drone/common/program.h"

int main(void)
{
    static struct bh_topic odometry_topic, battery_topic, recall_topic;
    static struct tether tether;
    const struct flight_settings *settings = load_flight();
    if (!settings || !subscribe(&odometry_topic, "odometry") ||
        !subscribe(&battery_topic, "battery") || !advertise(&recall_topic, "recall"))
        return 1;

    struct reserve reserve = {0};
    struct odometry odometry = {0};
    struct battery_level level = {0};
    struct recall recall = {0};
    bool is_low = false;
    for (;;) {
        bh_next_period();
        receive_newest(&odometry_topic, &odometry, sizeof odometry);
        struct vec landing = landing_of(&settings->envelope);
        float home_m = tether_follow_m(&tether, &settings->fence, odometry.position);
        float on_m = vec_distance(odometry.position, landing);
        bool goes_on = vec_length(landing) > 0 && on_m < home_m &&
                       is_in_sight(&settings->fence, odometry.position, landing);
        float way_m = goes_on ? on_m : home_m;
        if (receive_newest(&battery_topic, &level, sizeof level) && !is_low &&
            reserve_is_reached(&reserve, &odometry, way_m, level.percent)) {
            bh_log("%u%% left, with %d m to go: recalling", level.percent, (int)way_m);
            recall = (struct recall){level.percent, goes_on, RECALL_BATTERY};
            is_low = true;
        }
        if (is_low)
            bh_publish(&recall_topic, &recall, sizeof recall);
    }
}
