/* The flight from arming to landing: which objective comes next, and what to tell the autopilot.
 * It does no I/O but logging. An order is given again until the autopilot is seen to obey it. */
#pragma once
#include "drone/planner/navigator.h"
#include "drone/planner/objectives.h"

/* The newest word from the safety partition's other programs. A time of 0 means never. */
struct situation {
    uint64_t now_ns;
    struct odometry odometry;
    struct autopilot_status status;
    uint64_t scanned_ns;
    bool is_recalled;
};

enum order {
    ORDER_NONE,
    ORDER_GUIDED,
    ORDER_ARM,
    ORDER_TAKE_OFF, /* to the setpoint's height */
    ORDER_SPEED,
    ORDER_SETPOINT,
    ORDER_LAND,
};

enum phase {
    PHASE_WAITING,
    PHASE_TAKING_OFF,
    PHASE_BETWEEN_OBJECTIVES,
    PHASE_WAYPOINT,
    PHASE_HOLDING,
    PHASE_DETOUR,
    PHASE_APPROACH, /* to the place of the landing */
    PHASE_LANDING,
    PHASE_LANDED,
};

/* Where to land, each the fall-back of the one before. */
enum site { SITE_ORDERED, SITE_HOME, SITE_HOME_AGAIN, SITE_NEARBY };

struct mission {
    enum phase phase;
    uint64_t phase_ns;     /* when it began */
    struct objective next; /* from ground control, fetched one ahead */
    uint32_t next_index;
    bool has_next;
    struct objective current;
    enum site site;
    bool is_blind;
    struct detours detours;
    struct navigator navigator;

    struct position sent;
    enum order last_command;
    uint64_t repeat_command_ns, repeat_setpoint_ns, repeat_speed_ns;
};

/* `mission` must be all zeros. The fence and the map must outlive it. */
void mission_init(struct mission *mission, const struct fence_settings *fence,
                  const struct map *map);

/* Whether ground control should be asked for objective `next_index`. */
bool mission_wants_item(const struct mission *mission);

/* Any item but the wanted one is a late repeat, and is ignored. */
void mission_offer_item(struct mission *mission, const struct mission_item *item);

/* One job. A setpoint is in `navigator.setpoint`. */
enum order mission_step(struct mission *mission, const struct situation *situation);
