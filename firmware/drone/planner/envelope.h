/* Keeps the flight within what its mission needs. Ground control may name any place, but the LiDAR
 * cannot look down, so only the mission's own objectives may change the height. Only they set a
 * speed, hold or land, too. */
#pragma once
#include "drone/common/messages.h"

/* For what the drone does of its own accord, and for an objective that names no speed. */
#define CRUISE_M_S 5.0F

bool envelope_has(const struct envelope *envelope, uint32_t index, const struct objective *offered);

/* For an objective that the mission does not have. A waypoint becomes one at `up_m` with no hold,
 * a take-off becomes the mission's, and a landing becomes a return. */
struct objective envelope_confine(const struct envelope *envelope, struct objective objective,
                                  float up_m);

/* What the drone can fly of an objective's speed. */
float envelope_speed_m_s(float asked_m_s);

/* Home, or where the mission lands if that is nearer. */
struct vec envelope_nearest_site(const struct envelope *envelope, struct vec place);

/* Whether the time that is left only just covers the way to the nearest site, and the landing. */
bool envelope_time_is_up(const struct envelope *envelope, const struct odometry *odometry,
                         float elapsed_s);
