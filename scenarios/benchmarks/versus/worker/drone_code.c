/* The drone's own sources. The build adds drone/common by itself. */
/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "drone/gateway/filter.c"
#include "drone/obstacles/detector.c"
#include "drone/obstacles/rplidar.c"
#include "drone/planner/map.c"
#include "drone/planner/rrt.c"
/* NOLINTEND(bugprone-suspicious-include) */
