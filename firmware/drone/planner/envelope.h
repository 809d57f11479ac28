/* Keeps the flight within what its mission needs, so that no objective, whoever sent it, can take
 * the aircraft to a height at which it would miss an obstacle, or keep it up for too long. */
#pragma once
#include "drone/common/messages.h"

/* For what the drone does of its own accord, and for an objective that names no speed. */
#define CRUISE_M_S 5.0F

float envelope_height_m(const struct fence_settings *fence, float asked_m);
float envelope_speed_m_s(const struct envelope *envelope, float asked_m_s);

/* Home, or where the mission lands if that is nearer. */
struct vec envelope_nearest_site(const struct envelope *envelope, struct vec place);

/* Whether the time that is left only just covers the way to the nearest site, and the landing. */
bool envelope_time_is_up(const struct envelope *envelope, const struct odometry *odometry,
                         float elapsed_s);
