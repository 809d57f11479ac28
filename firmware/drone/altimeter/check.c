#include "drone/altimeter/check.h"

#include "drone/common/program.h"

static const float LEAST_PA = 20000, MOST_PA = 110000; /* the chip's range */
static const float TOGETHER_S = 0.3F;
static const float STALE_AFTER_S = 3;
static const float TOLERANCE_M = 3;
static const float DATUM_GAIN = 0.25F;
enum { LASTING_CHECKS = 5 };

/* In the troposphere of the International Standard Atmosphere. */
static float standard_altitude_m(float pressure_pa)
{
    return 44330.77F * (1 - powf(pressure_pa / 101325, 0.1902632F));
}

enum check_result check_reading(struct check *check, float pressure_pa, uint64_t read_ns,
                                const struct odometry *odometry, bool is_armed)
{
    /* A live chip's noise is several counts, so one that repeats itself may be stuck. */
    if (!(pressure_pa >= LEAST_PA && pressure_pa <= MOST_PA) || pressure_pa == check->pressure_pa)
        return CHECK_NONE;
    check->pressure_pa = pressure_pa;
    check->read_ns = read_ns;
    if (!odometry->time_ns || fabsf(seconds_between(odometry->time_ns, read_ns)) > TOGETHER_S)
        return CHECK_NONE;

    float altitude_m = standard_altitude_m(pressure_pa);
    if (!check->has_datum) {
        check->datum_m = altitude_m - odometry->up_m;
        check->has_datum = true;
        return is_armed ? CHECK_LATE_DATUM : CHECK_NONE;
    }
    if (!is_armed) {
        check->datum_m += DATUM_GAIN * (altitude_m - odometry->up_m - check->datum_m);
        return CHECK_NONE;
    }
    check->height_m = altitude_m - check->datum_m;
    check->difference_m = odometry->up_m - check->height_m;
    check->disagreements = fabsf(check->difference_m) > TOLERANCE_M ? check->disagreements + 1 : 0;
    return CHECK_MADE;
}

bool check_is_stale(const struct check *check, uint64_t now_ns)
{
    return seconds_between(check->read_ns, now_ns) > STALE_AFTER_S;
}

bool check_has_failed(const struct check *check)
{
    return check->disagreements >= LASTING_CHECKS;
}
