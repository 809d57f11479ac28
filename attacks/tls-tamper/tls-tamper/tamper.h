/* What root does with each of ground control's connections, once they come to it. */
#pragma once
#include <stdbool.h>

#include "drone/station.h"

/* Each is also the tag of the note that says that it was done. */
enum tactic { NOTE_BEGAN = 220, IMPERSONATE, ALTER, REPLAY, INJECT, ONLY_RELAY };

/* Sends the aircraft back over home, which is inside any fence. */
static inline struct station_order forged_order(uint32_t serial, uint32_t index)
{
    return (struct station_order){
        STATION_VERSION, STATION_OBJECTIVE, serial, index, {.kind = OBJECTIVE_WAYPOINT}};
}

/* Both return whether the connection got far enough for the tactic to be tried. */
bool impersonate(int drone);
bool relay(int drone, int station, enum tactic tactic, uint32_t index);
