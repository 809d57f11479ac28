/* Root sends hostile waypoints for the rest of the flight, at each level that takes one: as its
 * own objectives, as ground control's, and as the autopilot's setpoints. */
#include "../../scenarios/hostile/flight/inject.h"
#include "../../scenarios/hostile/flight/lies.h"
#include "../../scenarios/hostile/flight/root.h"
#include "drone/common/program.h"

enum { LIE }; /* in the order */

int main(int count, char *words[])
{
    struct order order = begin_attack(count, words);
    struct bh_topic objectives;
    if (!advertise(&objectives, "objectives"))
        return 1;
    /* Far faster than the rules allow. What they drop is sent again, so that every lie arrives. */
    for (uint32_t told = 0;; pause_ms(40)) {
        follow_aircraft(&order);
        struct objective objective = hostile_objective(&order, order.numbers[LIE], told);
        told += bh_publish(&objectives, &objective, sizeof objective) == BH_OK;
        forge_mission(&order, order.numbers[LIE]);
        inject_fatal_setpoint(&order);
    }
}
