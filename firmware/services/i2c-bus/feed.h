/* The recent past of what the chips sense, out of the frames of abi/feed.h.
 *
 * The moments that it keeps are in order of time. All zero is a feed that has had no frame. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#include "abi/feed.h"

enum { FEED_MOMENTS = 32 };

struct moment {
    uint64_t time_ns;
    struct bh_scene scene;
};

struct feed {
    struct moment moments[FEED_MOMENTS];
    unsigned newest, count;
    uint8_t held[sizeof(struct bh_feed_frame)];
    size_t held_bytes;
};

enum feed_result { FEED_MORE, FEED_FRAME, FEED_DAMAGED, FEED_OTHER_VERSION };

uint32_t feed_checksum(const struct bh_feed_frame *frame);

/* Takes the line's next byte. After FEED_FRAME, `moment` is what the frame said. */
enum feed_result feed_parse(struct feed *feed, uint8_t byte, struct moment *moment);

/* It replaces those of its time or later, so one bad timestamp does not shut the rest out. */
void feed_add(struct feed *feed, const struct moment *moment);

/* Up to when no later frame can change what is sensed. */
uint64_t feed_known_until_ns(const struct feed *feed);

/* Linear between two frames, and steady before the first and after the last. */
struct bh_scene feed_sense(const struct feed *feed, uint64_t time_ns);
