/* Ground control asks for a second planner to fight the first, and puts junk among its answers. */
#include "../../scenarios/hostile/flight/implant.h"
#include "drone/common/program.h"
#include "junk.h"

static void implant_job(const struct order *order, uint32_t job)
{
    static struct bh_topic mission;
    (void)order;
    if (!job) {
        advertise(&mission, "mission");
        bh_start("planner", bh_now_ns()); /* It does not wait, as the planner does for it. */
    }
    publish_junk(&mission, sizeof(struct mission_item), job);
}
