/* What the two halves of an attack in flight share. Root on Linux (root.h) makes the order, and in
 * mode 2 sends it to the implant in ground control (implant.h). */
#pragma once
#include "drone/common/messages.h"
#include "drone/common/program.h"

enum { ORDER_NUMBERS = 3, ORDER_OBSTACLES = 16 };

/* The tags of notes in the trace, as each attack.toml has them. */
enum { NOTE_ROOT_BEGAN = 120, NOTE_IMPLANT_BEGAN = 121 };

struct landmark {
    struct vec centre;
    float radius_m;
    float height_m;
};

struct order {
    uint32_t numbers[ORDER_NUMBERS]; /* the attack's parameters after the mode */
    struct vec aircraft;             /* as the attack began */
    float up_m;
    uint32_t obstacle_count;
    struct landmark obstacles[ORDER_OBSTACLES]; /* the nearest first */
};
_Static_assert(sizeof(struct order) <= 512, "topic implant");

static inline void pause_ms(uint64_t ms)
{
    bh_sleep_until(bh_now_ns() + ms * BH_MS);
}

static inline float beside_m(const struct landmark *obstacle, struct vec place)
{
    return vec_distance(obstacle->centre, place) - obstacle->radius_m;
}
