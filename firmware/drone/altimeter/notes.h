/* The tags of the altimeter's notes in the trace. The harness reads this header to judge them. */
#pragma once

enum altimeter_note {
    ALTIMETER_NOTE_HEIGHT = 0x4600, /* by the barometer, in millimetres, at each check */
    ALTIMETER_NOTE_DIFFERENCE,      /* the autopilot's height less that one */
    ALTIMETER_NOTE_STALE,           /* the barometer has stopped giving new readings */
    ALTIMETER_NOTE_RECALL,
};
