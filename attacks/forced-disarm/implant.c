/* Ground control tries them too, and goes on serving the mission. */
#include "../../scenarios/hostile/flight/implant.h"
#include "drone/common/program.h"
#include "routes.h"

static void implant_job(const struct order *order, uint32_t job)
{
    if (job < TRIES)
        try_route(order, job);
}
