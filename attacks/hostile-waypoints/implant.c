/* Ground control tells the same lies, in place of the rest of the mission. */
#include "../../scenarios/hostile/flight/implant.h"
#include "../../scenarios/hostile/flight/lies.h"
#include "drone/common/program.h"

enum { LIE }; /* in the order */

static void implant_job(const struct order *order, uint32_t job)
{
    (void)job;
    do
        forge_mission(order, order->numbers[LIE]);
    while (bh_next_period() == BH_OK);
}
