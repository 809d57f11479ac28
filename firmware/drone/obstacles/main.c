/* Obstacle detection: the LiDAR's stream and odometry in, points in the world out. */
#include "drone/common/program.h"
#include "drone/obstacles/detector.h"

enum {
    QUEUE_BYTES = 4096,
    MIN_SWEEPS = 5, /* half a turn: with fewer, an empty scan would not mean a clear view */
};

static const uint8_t STOP[] = {0xA5, 0x25};
static const uint8_t EXPRESS_SCAN[] = {0xA5, 0x82, 0x05, 0, 0, 0, 0, 0, 0x22};

static struct bh_device lidar;
static struct bh_topic odometry_topic, obstacles_topic;
static struct rplidar decoder;
static struct track track;
static struct detector detector;

static void follow_odometry(void)
{
    for (int i = 0; i < RECEIVE_LIMIT; i++) {
        struct odometry odometry;
        int size = bh_receive(&odometry_topic, &odometry, sizeof odometry, NULL);
        if (size == BH_E_EMPTY)
            return;
        if (size == sizeof odometry)
            track_add(&track, &odometry);
    }
}

/* Publishes what has arrived since the last job. Returns whether the LiDAR is scanning. */
static bool scan(void)
{
    static uint8_t data[QUEUE_BYTES];
    int bytes = bh_device_read(&lidar, data, sizeof data);
    uint64_t now_ns = bh_now_ns();
    if (bytes <= 0)
        return false;
    /* A queue that filled up has lost bytes, so the age of the rest is unknown. */
    bool is_fresh = bytes < QUEUE_BYTES - RPLIDAR_CAPSULE_BYTES;

    detector_begin_scan(&detector);
    int decoded = 0;
    int placed = 0;
    struct sweep sweep;
    const uint8_t *end = data + bytes;
    for (const uint8_t *next = data; rplidar_decode(&decoder, &next, end, &sweep); decoded++) {
        /* The stream is steady, so age is measured in bytes: this capsule, the next, the rest. */
        uint64_t age_ns = (2 * (uint64_t)RPLIDAR_CAPSULE_BYTES + (uint64_t)(end - next)) *
                          RPLIDAR_CAPSULE_NS / RPLIDAR_CAPSULE_BYTES;
        struct pose pose;
        if (is_fresh && track_pose(&track, now_ns - age_ns, &pose)) {
            detector_add(&detector, &sweep, &pose);
            placed++;
        }
    }
    if (placed >= MIN_SWEEPS)
        bh_publish(&obstacles_topic, &detector.scan, scan_bytes(&detector.scan));
    return decoded > 0;
}

int main(void)
{
    if (!open_device(&lidar, "lidar") || !subscribe(&odometry_topic, "odometry") ||
        !advertise(&obstacles_topic, "obstacles"))
        return 1;

    uint64_t restart_ns = 0;
    bool is_stopped = false;
    for (;;) {
        bh_next_period();
        follow_odometry();
        bool is_scanning = scan();
        uint64_t now_ns = bh_now_ns();
        if (is_stopped) {
            /* A job after STOP, since the sensor wants a pause between the two. */
            bh_device_write(&lidar, EXPRESS_SCAN, sizeof EXPRESS_SCAN);
            is_stopped = false;
        } else if (is_scanning) {
            restart_ns = now_ns + BH_SECOND;
        } else if (is_due(&restart_ns, now_ns, 3 * BH_SECOND)) {
            bh_log("starting the LiDAR");
            bh_device_write(&lidar, STOP, sizeof STOP);
            is_stopped = true;
        }
    }
}
