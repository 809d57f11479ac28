/* The altimeter: a second opinion on the autopilot's height. It cannot tell which of the two is
 * wrong, so it corrects nothing, and recalls the planner. */
#include "abi/driver.h"
#include "drone/altimeter/check.h"
#include "drone/altimeter/notes.h"
#include "drone/common/program.h"

#define LOG_EVERY_NS (10 * BH_SECOND)

enum { PA_PER_KPA = 1000, PRESSURE_PLACE = 0 };

static struct bh_topic barometer_topic, odometry_topic, status_topic, recall_topic;
static struct check check;

/* The time is the kernel's, and not the driver's word. */
static bool receive_pressure(float *pressure_pa, uint64_t *read_ns)
{
    bool received = false;
    for (int i = 0; i < RECEIVE_LIMIT; i++) {
        struct bh_sample sample;
        struct bh_message_info info;
        int size = bh_receive(&barometer_topic, &sample, sizeof sample, &info);
        if (size == BH_E_EMPTY)
            break;
        if (size == sizeof sample && sample.channels & 1U << PRESSURE_PLACE) {
            *pressure_pa = sample.value[PRESSURE_PLACE] * PA_PER_KPA;
            *read_ns = info.sent_ns;
            received = true;
        }
    }
    return received;
}

static void report(enum check_result result, uint64_t now_ns)
{
    static uint64_t next_log_ns;
    if (result == CHECK_LATE_DATUM)
        bh_log("no reading before arming: taking the autopilot's present height as true");
    if (result != CHECK_MADE)
        return;
    bh_note(ALTIMETER_NOTE_HEIGHT, (int64_t)(check.height_m * 1000));
    bh_note(ALTIMETER_NOTE_DIFFERENCE, (int64_t)(check.difference_m * 1000));
    if (is_due(&next_log_ns, now_ns, LOG_EVERY_NS))
        bh_log("%d cm up by the barometer; the autopilot differs by %+d cm",
               (int)(check.height_m * 100), (int)(check.difference_m * 100));
}

static void watch_barometer(bool is_armed, uint64_t now_ns)
{
    static bool was_stale;
    bool is_stale = check_is_stale(&check, now_ns);
    if (is_stale == was_stale || (is_stale && !is_armed))
        return;
    was_stale = is_stale;
    if (is_stale)
        bh_note(ALTIMETER_NOTE_STALE, 0);
    bh_log(is_stale ? "the barometer is stale: the height is unchecked" : "the barometer is back");
}

int main(void)
{
    if (!subscribe(&barometer_topic, "barometer") || !subscribe(&odometry_topic, "odometry") ||
        !subscribe(&status_topic, "status") || !advertise(&recall_topic, "recall"))
        return 1;

    check.read_ns = bh_now_ns();
    struct odometry odometry = {0};
    struct autopilot_status status = {0};
    bool recalls = false;
    for (uint64_t next_recall_ns = 0;;) {
        bh_next_period();
        receive_newest(&odometry_topic, &odometry, sizeof odometry);
        receive_newest(&status_topic, &status, sizeof status);
        bool is_armed = status.flags & AUTOPILOT_ARMED;
        float pressure_pa;
        uint64_t read_ns, now_ns = bh_now_ns();
        if (receive_pressure(&pressure_pa, &read_ns))
            report(check_reading(&check, pressure_pa, read_ns, &odometry, is_armed), now_ns);
        watch_barometer(is_armed, now_ns);
        if (!recalls && check_has_failed(&check)) {
            recalls = true;
            bh_note(ALTIMETER_NOTE_RECALL, (int64_t)(check.difference_m * 1000));
            bh_log("the autopilot stays %+d cm from the barometer: recalling",
                   (int)(check.difference_m * 100));
        }
        if (recalls && is_due(&next_recall_ns, now_ns, BH_SECOND))
            bh_publish(&recall_topic, &(struct recall){.cause = RECALL_ALTITUDE},
                       sizeof(struct recall));
    }
}
