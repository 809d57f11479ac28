/* The programs' start-up, on a system that refuses everything. */
#include "drone/common/program.h"
#include "drone/tests/support.h"

int bh_advertise(struct bh_topic *topic, const char *name)
{
    return BH_E_DENIED;
}

int bh_subscribe(struct bh_topic *topic, const char *name)
{
    return BH_E_NOT_FOUND;
}

int bh_device_open(struct bh_device *device, const char *name)
{
    return BH_E_BUSY;
}

TEST(a_refusal_at_the_start_is_logged_in_words)
{
    struct bh_topic topic;
    struct bh_device device;
    assert_false(advertise(&topic, "mavlink"));
    assert_false(subscribe(&topic, "odometry"));
    assert_false(open_device(&device, "lidar"));
    assert_string_equal(logged, "cannot advertise mavlink: the rules forbid it\n"
                                "cannot subscribe to odometry: no such name\n"
                                "cannot open lidar: busy\n");
}
