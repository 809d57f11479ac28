#include "drone/obstacles/detector.h"

#include <string.h>

enum {
    CONFIRMING_HITS = 3,
    /* The beams are 0.9 degrees apart, so a pole 10 cm wide is hit in one scan of three at 20 m,
     * and of six at 40 m. The wait for its next hit grows with the range. */
    NEAR_GAP_SCANS = 3,
    MM_PER_GAP_SCAN = 2000,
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
    memset(detector->scan.clear, 0, sizeof detector->scan.clear);
}

static uint32_t cell_index(float metres)
{
    return (uint32_t)(int32_t)floorf(metres);
}

static uint8_t lap_of(uint32_t row, uint32_t column)
{
    return (uint8_t)(row / DETECTOR_SIDE * 16 + column / DETECTOR_SIDE);
}

/* How many scans have hit that square metre in close succession, if this one does. */
static unsigned hits_with_this_scan(const struct detector *detector, uint32_t row, uint32_t column,
                                    unsigned max_gap_scans)
{
    const struct sighting *cell = &detector->cells[row % DETECTOR_SIDE][column % DETECTOR_SIDE];
    uint16_t gap_scans = (uint16_t)(detector->scan_number - cell->scan_number);
    if (cell->lap != lap_of(row, column) || gap_scans > max_gap_scans)
        return 1;
    return cell->hits + (gap_scans > 0);
}

/* Counts a hit, and says whether to report it: a cell is reported once a scan. */
static bool confirm(struct detector *detector, struct vec point, unsigned range_mm)
{
    uint32_t row = cell_index(point.north);
    uint32_t column = cell_index(point.east);
    uint8_t lap = lap_of(row, column);
    struct sighting *cell = &detector->cells[row % DETECTOR_SIDE][column % DETECTOR_SIDE];
    if (cell->lap == lap && cell->scan_number == detector->scan_number)
        return false;

    /* A pole on a corner spreads its hits over four cells, so the four nearest count as one. */
    uint32_t first_row = cell_index(point.north - 0.5F);
    uint32_t first_column = cell_index(point.east - 0.5F);
    unsigned max_gap_scans = NEAR_GAP_SCANS + range_mm / MM_PER_GAP_SCAN;
    unsigned most = 1;
    for (uint32_t i = 0; i < 4; i++) {
        unsigned hits =
            hits_with_this_scan(detector, first_row + i / 2, first_column + i % 2, max_gap_scans);
        if (hits > most)
            most = hits;
    }
    *cell = (struct sighting){detector->scan_number, lap,
                              (uint8_t)(most < CONFIRMING_HITS ? most : CONFIRMING_HITS)};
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

/* Any return ends the clear air, also one that is not confirmed. */
static void note_clear(struct scan *scan, float bearing_rad, unsigned clear_mm)
{
    uint8_t *sector = &scan->clear[scan_sector(bearing_rad)];
    uint8_t steps = (uint8_t)(clear_mm * SCAN_STEPS_PER_M / 1000);
    if (!*sector || steps < *sector)
        *sector = steps;
}

void detector_add(struct detector *detector, const struct sweep *sweep, const struct pose *pose)
{
    detector->scan.up_m = pose->up_m;
    detector->scan.origin = pose->position;
    unsigned limit_mm = trusted_range_mm(pose->yaw_rate_rad_s);
    float first_rad = pose->yaw_rad + sweep->first_rad;
    float step_rad = sweep->step_rad + pose->yaw_rate_rad_s * SAMPLE_S;
    struct vec beam = vec_bearing(first_rad);
    struct vec step = vec_bearing(step_rad);
    for (size_t i = 0; i < RPLIDAR_CAPSULE_SAMPLES; i++, beam = vec_rotate(beam, step)) {
        unsigned range_mm = sweep->range_mm[i];
        bool is_hit = range_mm >= MIN_RANGE_MM && range_mm <= limit_mm;
        note_clear(&detector->scan, first_rad + step_rad * (float)i, is_hit ? range_mm : limit_mm);
        if (!is_hit)
            continue;
        struct vec point = vec_add(pose->position, vec_scale(beam, (float)range_mm * 0.001F));
        if (confirm(detector, point, range_mm))
            report(&detector->scan, point, pose->position, i + range_mm + detector->scan_number);
    }
}
