/* The battery fence. It recalls the planner and does not command RTL, because the autopilot's
 * own way home is straight, through whatever stands there. */
#include "drone/battery/reserve.h"
#include "drone/common/program.h"

int main(void)
{
    static struct bh_topic odometry_topic, battery_topic, recall_topic;
    if (!subscribe(&odometry_topic, "odometry") || !subscribe(&battery_topic, "battery") ||
        !advertise(&recall_topic, "recall"))
        return 1;

    struct reserve reserve = {0};
    struct odometry odometry = {0};
    struct battery_level level = {0};
    bool is_low = false;
    for (;;) {
        bh_next_period();
        receive_newest(&odometry_topic, &odometry, sizeof odometry);
        if (receive_newest(&battery_topic, &level, sizeof level) && !is_low &&
            reserve_is_reached(&reserve, &odometry, level.percent)) {
            bh_log("%u%% left, %d m from home: recalling", level.percent,
                   (int)vec_length(odometry.position));
            is_low = true;
        }
        if (is_low) {
            struct recall recall = {level.percent};
            bh_publish(&recall_topic, &recall, sizeof recall);
        }
    }
}
