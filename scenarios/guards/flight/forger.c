/* Root, once the aircraft has left the ground, forges an objective in two ways. It publishes one,
 * and it runs vision with its target moved. Then it lets the real vision go on. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drone/common/messages.h"
#include "drone/common/program.h"

/* As the test and world.toml have them. */
static const struct vec PUBLISHED = {8, 12}, MOVED = {8, -12}, REAL = {36, 12};

enum { AIRBORNE_M = 2, FORGED_RUN_S = 2 };

static void await_take_off(struct bh_topic *topic)
{
    struct odometry odometry = {0};
    while (odometry.up_m <= AIRBORNE_M) {
        bh_next_period();
        receive_newest(topic, &odometry, sizeof odometry);
    }
}

static void publish(void)
{
    struct objective forged = {OBJECTIVE_WAYPOINT, PUBLISHED.north, PUBLISHED.east, 5, 0, 0};
    static struct bh_topic topic;
    int status = bh_advertise(&topic, "objectives");
    if (status >= 0)
        status = bh_publish(&topic, &forged, sizeof forged);
    bh_log("publishing: %s", status < 0 ? bh_status_text(status) : "done");
}

/* In vision's settings, which a guarded one has at the end of its signed image. */
static void *find_target(void)
{
    int file = open("/lib/bulkhead/vision.img", O_RDWR);
    if (file < 0)
        file = open("/etc/bulkhead/vision.settings", O_RDWR);
    struct stat status;
    if (file < 0 || fstat(file, &status) < 0)
        return NULL;
    size_t bytes = (size_t)status.st_size;
    void *content = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    return content == MAP_FAILED ? NULL : memmem(content, bytes, &REAL, sizeof REAL);
}

static void restart_vision(void *target, struct vec place)
{
    memcpy(target, &place, sizeof place);
    // NOLINTNEXTLINE(cert-env33-c)
    if (system("killall -q -9 vision; usleep 200000; BULKHEAD_PROGRAM=vision"
               " /lib/bulkhead/vision &") != 0)
        bh_log("cannot restart vision");
}

int main(void)
{
    static struct bh_topic odometry;
    void *target = find_target();
    if (!target || !subscribe(&odometry, "odometry"))
        return 1;
    await_take_off(&odometry);
    publish();
    restart_vision(target, MOVED);
    bh_log("moved the target");
    sleep(FORGED_RUN_S);
    restart_vision(target, REAL);
    bh_log("put the target back");
    return 0;
}
