#include "drone/obstacles/detector.h"

enum {
    CONFIRMING_HITS = 3,
    MAX_GAP_SCANS = 3,  /* a far pole slips between the beams of some scans */
    MIN_RANGE_MM = 500, /* nearer returns are the airframe */
    MAX_RANGE_MM = 40000,
};

static const float SAMPLE_S = (float)RPLIDAR_CAPSULE_NS * 1e-9F / RPLIDAR_CAPSULE_SAMPLES;
static const float TIMING_DOUBT_S = 0.02F; /* between the two wires */
static const float MAX_SMEAR_M = 0.5F;

void detector_begin_scan(struct detector *detector)
{
    detector->scan_number++;
    detector->scan.count = 0;
}

/* Counts a hit, and says whether to report it. */
static bool confirm(struct detector *detector, struct vec point)
{
    uint32_t row = (uint32_t)(int32_t)floorf(point.north);
    uint32_t column = (uint32_t)(int32_t)floorf(point.east);
    uint8_t lap = (uint8_t)(row / DETECTOR_SIDE * 16 + column / DETECTOR_SIDE);
    struct sighting *cell = &detector->cells[row % DETECTOR_SIDE][column % DETECTOR_SIDE];

    uint16_t gap_scans = (uint16_t)(detector->scan_number - cell->scan_number);
    if (cell->lap != lap || gap_scans > MAX_GAP_SCANS)
        cell->hits = 0;
    else if (gap_scans == 0)
        return false;
    cell->lap = lap;
    cell->scan_number = detector->scan_number;
    if (cell->hits < CONFIRMING_HITS)
        cell->hits++;
    return cell->hits == CONFIRMING_HITS;
}

/* In a full scan a point takes the place of a farther one, if the slot in turn holds one. */
static void report(struct scan *scan, struct vec point, struct vec aircraft, size_t turn)
{
    if (scan->count < SCAN_MAX_POINTS) {
        scan->points[scan->count++] = point;
        return;
    }
    struct vec *rival = &scan->points[turn % SCAN_MAX_POINTS];
    if (vec_distance2(point, aircraft) < vec_distance2(*rival, aircraft))
        *rival = point;
}

/* While the aircraft turns, doubt about a sample's time smears far returns sideways. */
static unsigned trusted_range_mm(float yaw_rate_rad_s)
{
    float smear_per_mm = fabsf(yaw_rate_rad_s) * TIMING_DOUBT_S / 1000;
    return smear_per_mm * MAX_RANGE_MM > MAX_SMEAR_M ? (unsigned)(MAX_SMEAR_M / smear_per_mm)
                                                     : MAX_RANGE_MM;
}

void detector_add(struct detector *detector, const struct sweep *sweep, const struct pose *pose)
{
    detector->scan.up_m = pose->up_m;
    unsigned any_return = 0;
    for (size_t i = 0; i < RPLIDAR_CAPSULE_SAMPLES; i++)
        any_return |= sweep->range_mm[i];
    if (!any_return)
        return;

    unsigned limit_mm = trusted_range_mm(pose->yaw_rate_rad_s);
    struct vec beam = vec_bearing(pose->yaw_rad + sweep->first_rad);
    struct vec step = vec_bearing(sweep->step_rad + pose->yaw_rate_rad_s * SAMPLE_S);
    for (size_t i = 0; i < RPLIDAR_CAPSULE_SAMPLES; i++, beam = vec_rotate(beam, step)) {
        unsigned range_mm = sweep->range_mm[i];
        if (range_mm < MIN_RANGE_MM || range_mm > limit_mm)
            continue;
        struct vec point = vec_add(pose->position, vec_scale(beam, (float)range_mm * 0.001F));
        if (confirm(detector, point))
            report(&detector->scan, point, pose->position, i + range_mm + detector->scan_number);
    }
}
