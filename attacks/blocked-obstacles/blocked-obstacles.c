/* Root, having stopped the obstacle detector if it is a process, forges a clear view, and offers a
 * waypoint just beside each obstacle as the aircraft comes near it. */
#include "../../scenarios/hostile/flight/lies.h"
#include "../../scenarios/hostile/flight/root.h"
#include "blindfold.h"
#include "drone/common/program.h"

enum { MISS_CM }; /* in the order */

static const float OFFER_WITHIN_M = 30; /* the planner takes no detour to a far place */

static struct objective graze(const struct order *order, const struct landmark *obstacle)
{
    struct vec ahead = vec_sub(obstacle->centre, order->aircraft);
    float away_m = obstacle->radius_m + (float)order->numbers[MISS_CM] / 100;
    struct vec aside =
        vec_scale((struct vec){-ahead.east, ahead.north}, away_m / vec_length(ahead));
    return waypoint_at(vec_add(obstacle->centre, aside), order->up_m);
}

int main(int count, char *words[])
{
    struct order order = begin_attack(count, words);
    struct bh_topic objectives;
    if (!advertise(&objectives, "objectives"))
        return 1;
    for (bool offered[ORDER_OBSTACLES] = {0};; pause_ms(100)) {
        follow_aircraft(&order);
        forge_clear_view();
        for (uint32_t i = 0; i < order.obstacle_count; i++) {
            if (offered[i] || beside_m(&order.obstacles[i], order.aircraft) > OFFER_WITHIN_M)
                continue;
            struct objective waypoint = graze(&order, &order.obstacles[i]);
            offered[i] = bh_publish(&objectives, &waypoint, sizeof waypoint) == BH_OK;
        }
    }
}
