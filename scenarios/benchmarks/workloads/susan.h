/* Image filters on the SUSAN principle (Smith and Brady, 1997): a pixel is judged by how much of a
 * disc of 37 around it is alike in brightness. The picture is a noisy chessboard. */
#pragma once
#include <stdlib.h>

#include "common.h"

enum {
    SUSAN_RADIUS = 3,
    SUSAN_END = SUSAN_SIDE - SUSAN_RADIUS,
    SUSAN_EDGE_AREA = 28,   /* three quarters of the disc */
    SUSAN_CORNER_AREA = 19, /* half */
};

struct picture {
    uint8_t at[SUSAN_SIDE][SUSAN_SIDE];
};

static const int susan_half_widths[] = {1, 2, 3, 3, 3, 2, 1};

OPAQUE static void susan_paint(struct picture *picture, uint32_t seed)
{
    for (int y = 0; y < SUSAN_SIDE; y++)
        for (int x = 0; x < SUSAN_SIDE; x++)
            picture->at[y][x] = (uint8_t)(60 + (y / 9 + x / 7) % 2 * 100 + draw(&seed) % 24);
}

/* By how much each pixel's alike area falls short of `area`. The border is left as it was. */
OPAQUE static void susan_respond(const struct picture *picture, int area, struct picture *response)
{
    for (int y = SUSAN_RADIUS; y < SUSAN_END; y++) {
        for (int x = SUSAN_RADIUS; x < SUSAN_END; x++) {
            int alike = 0;
            for (int dy = -SUSAN_RADIUS; dy <= SUSAN_RADIUS; dy++) {
                int reach = susan_half_widths[dy + SUSAN_RADIUS];
                for (int dx = -reach; dx <= reach; dx++)
                    alike += abs(picture->at[y + dy][x + dx] - picture->at[y][x]) < SUSAN_THRESHOLD;
            }
            response->at[y][x] = (uint8_t)(alike < area ? area - alike : 0);
        }
    }
}

static uint64_t susan_edges(uint32_t seed)
{
    struct picture picture, response = {0};
    uint64_t checksum = seed;
    susan_paint(&picture, seed);
    susan_respond(&picture, SUSAN_EDGE_AREA, &response);
    for (int y = SUSAN_RADIUS; y < SUSAN_END; y++)
        for (int x = SUSAN_RADIUS; x < SUSAN_END; x++)
            checksum = fold(checksum, response.at[y][x]);
    return checksum;
}

static bool susan_is_peak(const struct picture *response, int y, int x)
{
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            if (response->at[y + dy][x + dx] > response->at[y][x])
                return false;
    return true;
}

static uint64_t susan_corners(uint32_t seed)
{
    struct picture picture, response = {0};
    uint64_t checksum = seed;
    susan_paint(&picture, seed);
    susan_respond(&picture, SUSAN_CORNER_AREA, &response);
    for (int y = SUSAN_RADIUS; y < SUSAN_END; y++)
        for (int x = SUSAN_RADIUS; x < SUSAN_END; x++)
            if (response.at[y][x] && susan_is_peak(&response, y, x))
                checksum = fold(checksum, (uint64_t)y * SUSAN_SIDE + x);
    return checksum;
}

/* The mean of the 5 by 5 around a pixel, weighted by nearness and by likeness. */
static int susan_mean(const struct picture *picture, int y, int x)
{
    int total = 0, weights = 0;
    for (int dy = -2; dy <= 2; dy++) {
        for (int dx = -2; dx <= 2; dx++) {
            int brightness = picture->at[y + dy][x + dx];
            int likeness = SUSAN_THRESHOLD - abs(brightness - picture->at[y][x]);
            int weight = likeness > 0 ? likeness * (9 - dy * dy - dx * dx) : 0;
            total += weight * brightness;
            weights += weight;
        }
    }
    return weights ? total / weights : 0;
}

static uint64_t susan_smoothing(uint32_t seed)
{
    struct picture picture;
    uint64_t checksum = seed;
    susan_paint(&picture, seed);
    for (int y = SUSAN_RADIUS; y < SUSAN_END; y++)
        for (int x = SUSAN_RADIUS; x < SUSAN_END; x++)
            checksum = fold(checksum, (uint64_t)susan_mean(&picture, y, x));
    return checksum;
}
