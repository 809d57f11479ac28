/* The gateway's filter. An input is a message, offered as it is and with its framing mended, under
 * both rights. Whatever passes is printed for an oracle to judge, with a sample of what does not.
 */
#include "drone/gateway/filter.h"

#include "drone/common/fence.h"
#include "mavlink_frames.h"

enum { DROPS_PER_SAMPLE = 13, FRAMING_BEFORE = 2, FRAMING_AFTER = 2 };

/* A square of 100 m around home, less a circle. The oracle has the same. */
static const struct fence_settings fence = {
    .version = DRONE_SETTINGS_VERSION,
    .ceiling_m = 40,
    .zone_count = 2,
    .zones = {{.vertex_count = 4},
              {.excludes = 1, .first_vertex = 4, .vertex_count = 1, .radius_m = 10}},
    .vertices = {{-50, -50}, {-50, 50}, {50, 50}, {50, -50}, {25, 0}},
};

/* From a copy of the exact size, so that ASan sees any read beyond either end. */
static void offer(const uint8_t *data, size_t bytes)
{
    static unsigned long drops;
    uint8_t *copy = malloc(bytes);
    memcpy(copy, data, bytes);
    for (enum filter_rights rights = FILTER_MAY_ASK; rights <= FILTER_MAY_FLY; rights++) {
        enum filter_verdict verdict = filter_check(rights, &fence, copy, bytes);
        if (verdict == FILTER_PASS || ++drops % DROPS_PER_SAMPLE == 0) {
            printf("%s %s", rights == FILTER_MAY_FLY ? "fly" : "ask", filter_verdict_name(verdict));
            print_bytes(copy, bytes);
        }
    }
    free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    REQUIRE(fence_is_sound(&fence, sizeof fence), "the target's fence is sound");
    offer(data, bytes);
    if (bytes > FRAMING_BEFORE + FRAMING_AFTER && data[0] == MAVLINK_STX) {
        size_t inside = bytes - FRAMING_BEFORE - FRAMING_AFTER;
        struct frame mended = frame_around(data + FRAMING_BEFORE, inside);
        offer(mended.bytes, mended.size);
    }
    return 0;
}
