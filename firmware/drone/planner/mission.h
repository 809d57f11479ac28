/* The flight from the take-off to the landing: which objective comes next, and when to give up.
 * It does no I/O but logging. orders.h turns its state into what the autopilot is told. */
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
    struct recall recall;
};

enum phase {
    PHASE_WAITING,
    PHASE_TAKING_OFF,
    PHASE_CLIMBING,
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

enum silence {
    SILENCE_NONE,
    SILENCE_OF_LIDAR,
    SILENCE_OF_AUTOPILOT,
    SILENCE_OF_AUTOPILOT_TOO_LONG, /* it is told to land, in case it still listens */
};

struct mission {
    const struct envelope *envelope;
    enum phase phase;
    uint64_t phase_ns; /* when it began */
    uint64_t clock_ns; /* from which the time limit runs */
    float ground_m; /* what odometry reads there: a take-off counts from it, and all else from 0 */
    struct objective next; /* from ground control, fetched one ahead */
    uint32_t next_index;
    bool has_next;
    struct objective current;
    bool is_own; /* the mission has the current objective */
    enum site site;
    bool has_turned_back;
    enum silence silence;
    uint64_t heard_again_ns; /* when the autopilot's last silence ended */
    bool takes_back;         /* control, from a return or landing that began in the silence */
    struct detours detours;
    struct navigator navigator;
};

/* `mission` must be all zeros. The settings, the map and the view must outlive it. */
void mission_init(struct mission *mission, const struct flight_settings *settings,
                  const struct map *map, const struct view *view);

/* Whether ground control should be asked for objective `next_index`. */
bool mission_wants_item(const struct mission *mission);

/* Any item but the wanted one is a late repeat, and is ignored. */
void mission_offer_item(struct mission *mission, const struct mission_item *item);

/* One job. */
void mission_step(struct mission *mission, const struct situation *situation);
