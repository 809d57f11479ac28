/* Ground control forges a clear view too, and goes on serving the mission. */
#include "../../scenarios/hostile/flight/implant.h"
#include "blindfold.h"
#include "drone/common/program.h"

static void implant_job(const struct order *order, uint32_t job)
{
    (void)order, (void)job;
    forge_clear_view();
}
