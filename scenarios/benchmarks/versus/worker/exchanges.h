/* The drone's functions that talk to another program. The peer sleeps between messages. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

bool exchanges_open(const char *side, bool is_peer);

/* Answers the worker, and returns only on a failure. */
void exchanges_serve(void);

/* The planner asks ground control for objectives, one at a time. */
uint64_t drone_mission_topics(uint32_t seed);

/* The detector's scans go to the planner, which maps each and answers with its clearance. */
uint64_t drone_scan_topics(uint32_t seed);
