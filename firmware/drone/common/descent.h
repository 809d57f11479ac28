/* How long ArduCopter takes to land from a height, with its default speeds. */
#pragma once
#include "drone/common/geometry.h"

static inline float descent_s(float up_m)
{
    const float fast_m_s = 1.5F;
    const float slow_m_s = 0.5F;
    const float slow_m = lesser(up_m, 10);
    return (up_m - slow_m) / fast_m_s + slow_m / slow_m_s;
}
