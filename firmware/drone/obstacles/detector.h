/* Places LiDAR returns in the world, and keeps those that recur. A place is reported once
 * it has been hit in three scans in close succession, which dust and glints do not manage.
 * All zeros is the initial state. */
#pragma once
#include "drone/obstacles/rplidar.h"
#include "drone/obstacles/track.h"

enum { DETECTOR_SIDE = 128 }; /* cells; the grid wraps, and is wider than the LiDAR's view */

struct detector {
    struct scan scan;
    uint16_t scan_number;
    struct sighting {
        uint16_t scan_number; /* of the last hit */
        uint8_t lap;          /* tells apart the places that share this cell */
        uint8_t hits;
    } cells[DETECTOR_SIDE][DETECTOR_SIDE];
};

/* Empties `scan`. */
void detector_begin_scan(struct detector *detector);

/* `pose` is the aircraft's at the sweep's first sample. */
void detector_add(struct detector *detector, const struct sweep *sweep, const struct pose *pose);
