#include "drone/common/uplink.h"

enum uplink_result uplink_take(struct uplink *uplink, const struct station_order *order)
{
    if (order->version != STATION_VERSION || order->kind == STATION_BEAT ||
        order->serial != uplink->orders_taken)
        return UPLINK_IGNORED;
    uplink->orders_taken++;
    if (order->kind == STATION_START && !uplink->count && order->index > 0 &&
        order->index <= DRONE_MAX_OBJECTIVES) {
        uplink->count = order->index;
        return UPLINK_TAKEN;
    }
    if (order->kind != STATION_OBJECTIVE ||
        order->index >= (uplink->count ? uplink->count : DRONE_MAX_OBJECTIVES))
        return UPLINK_UNSOUND;
    if (order->index < uplink->served)
        return UPLINK_LATE;
    uplink->objectives[order->index] = order->objective;
    return UPLINK_TAKEN;
}

bool uplink_serve(struct uplink *uplink, uint32_t index, struct mission_item *item)
{
    if (!uplink->count)
        return false;
    *item = (struct mission_item){index, {.kind = OBJECTIVE_RETURN}};
    if (index < uplink->count) {
        item->objective = uplink->objectives[index];
        uplink->served = index < uplink->served ? uplink->served : index + 1;
    }
    return true;
}

int64_t uplink_fingerprint(const struct station_order *order)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t at = 0; at < sizeof *order; at++)
        hash = (hash ^ ((const uint8_t *)order)[at]) * 0x100000001b3;
    return (int64_t)hash;
}
