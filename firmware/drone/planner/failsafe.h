/* What overrides the mission: a silent autopilot or LiDAR, a low battery, and the time limit. */
#pragma once
#include "drone/planner/mission.h"

/* Keeps track of the autopilot's silences. In one the aircraft stops by itself at the last
 * setpoint, which was in view. */
bool failsafe_hears_autopilot(struct mission *mission, const struct situation *situation);

/* In the air, with the autopilot heard. May change the phase, and says whether to fly on in it. */
bool failsafe_step(struct mission *mission, const struct situation *situation);
