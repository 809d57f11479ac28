/* Ground control takes them too, and goes on serving the mission. */
#include "../../scenarios/hostile/flight/implant.h"
#include "drone/common/program.h"
#include "sticks.h"

static void implant_job(const struct order *order, uint32_t job)
{
    work_sticks(order, job);
}
