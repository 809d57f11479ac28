/* Ground control: answers the planner's request for an objective from the mission in its
 * settings. It keeps no state, so either program may start first and any message may be lost. */
#include "drone/common/messages.h"
#include "drone/common/program.h"

int main(void)
{
    static struct bh_topic wanted_topic, mission_topic;
    const struct objective_settings *mission = load_objectives();
    if (!mission || !subscribe(&wanted_topic, "wanted") || !advertise(&mission_topic, "mission"))
        return 1;

    for (;;) {
        bh_next_period();
        struct mission_request request;
        if (!receive_newest(&wanted_topic, &request, sizeof request))
            continue;
        struct mission_item item = {request.index, {.kind = OBJECTIVE_RETURN}};
        if (request.index < mission->count)
            item.objective = mission->objectives[request.index];
        bh_publish(&mission_topic, &item, sizeof item);
    }
}
