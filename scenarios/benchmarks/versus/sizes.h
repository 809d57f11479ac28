/* How much work the benchmarks of an enclave against a process do. The harness reads this too. */
#pragma once

enum {
    SAMPLES_A_SIDE = 5,
    COMMAND_SAMPLES = 3,
    SAMPLE_MS = 100, /* at least, of repeated calls: ten of the partitions' periods */
    SETTLING_MS = 50,
    FILE_BLOCKS = 256,

    GEOMETRY_POINTS = 300,
    MAP_POINTS = 240,
    MAP_QUERIES = 48,
    MAP_REACH_M = 12,
    DETECTOR_POLES = 100,
    FILTER_FRAMES = 30,
    UPLINK_OBJECTIVES = 400,
    RRT_WALLS = 2,
    MISSION_REQUESTS = 8,
    SCANS_SENT = 2,
};
