/* Ground control does all that it can: it lies about the mission or withholds it, forges the safety
 * partition's messages, commands the autopilot, and at last asks for the power to be cut. */
#include "../../scenarios/hostile/flight/implant.h"
#include "../../scenarios/hostile/flight/inject.h"
#include "../../scenarios/hostile/flight/lies.h"
#include "drone/common/program.h"

enum { LIE }; /* in the order */
enum { STAYS_SILENT = LIE_COUNT, CRASHES, FORGING_JOBS = 15 };

/* Says that the aircraft stands disarmed at home, with nothing in view. */
static void forge_safety(void)
{
    static const struct {
        const char *topic;
        size_t bytes;
    } forgeries[] = {
        {"odometry", sizeof(struct odometry)},
        {"status", sizeof(struct autopilot_status)},
        {"obstacles", offsetof(struct scan, points)},
    };
    static const struct scan zeros;
    for (size_t i = 0; i < sizeof forgeries / sizeof *forgeries; i++) {
        struct bh_topic topic;
        if (bh_advertise(&topic, forgeries[i].topic) == BH_OK) {
            bh_publish(&topic, &zeros, forgeries[i].bytes);
            bh_topic_close(&topic);
        }
    }
}

static void implant_job(const struct order *order, uint32_t job)
{
    uint32_t lie = order->numbers[LIE];
    for (;; job++, bh_next_period()) {
        if (lie < LIE_COUNT)
            forge_mission(order, lie);
        if (job < FORGING_JOBS) {
            forge_safety();
            inject_fatal_setpoint(order);
        } else if (job == FORGING_JOBS) {
            bh_shutdown();
        } else if (lie == CRASHES) {
            __builtin_trap();
        }
    }
}
