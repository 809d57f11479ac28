/* The moves that both the mission and its failsafes make. Each begins a phase. */
#pragma once
#include "drone/common/program.h"
#include "drone/planner/mission.h"

#define STALE_S 1.0F

static inline float age_s(const struct situation *situation, uint64_t time_ns)
{
    return time_ns ? seconds_between(time_ns, situation->now_ns) : INFINITY;
}

void enter(struct mission *mission, const struct situation *situation, enum phase phase);
void set_out(struct mission *mission, const struct situation *situation,
             struct destination destination, enum phase phase);
void approach(struct mission *mission, const struct situation *situation, enum site site,
              float speed_m_s);
void go_home(struct mission *mission, const struct situation *situation, const char *reason);
void land(struct mission *mission, const struct situation *situation, const char *reason);
