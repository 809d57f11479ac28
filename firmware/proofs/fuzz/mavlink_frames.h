/* What the gateway's two targets share. */
#pragma once
#include <string.h>

#include "drone/common/copter.h"
#include "fuzz.h"

/* A MAVLink 2 frame from any bytes, as no fuzzer guesses a checksum. They become its flags,
 * sequence, sender, message id and payload. */
static inline struct frame frame_around(const uint8_t *data, size_t bytes)
{
    enum { LENGTH_AT = 1, FLAGS_AT = 2, ID_AT = 7, HEADER = MAVLINK_NUM_HEADER_BYTES };
    const size_t least = HEADER - FLAGS_AT, most = least + MAVLINK_MAX_PAYLOAD_LEN;
    struct frame frame = {.bytes = {MAVLINK_STX}};
    bytes = bytes < most ? bytes : most;
    memcpy(frame.bytes + FLAGS_AT, data, bytes);
    frame.bytes[LENGTH_AT] = (uint8_t)(bytes > least ? bytes - least : 0);
    frame.size = HEADER + frame.bytes[LENGTH_AT];

    const uint8_t *id = frame.bytes + ID_AT;
    const mavlink_msg_entry_t *entry = mavlink_get_msg_entry(id[0] | id[1] << 8 | id[2] << 16);
    uint16_t checksum = crc_calculate(frame.bytes + LENGTH_AT, frame.size - LENGTH_AT);
    crc_accumulate(entry ? entry->crc_extra : 0, &checksum);
    frame.bytes[frame.size++] = (uint8_t)checksum;
    frame.bytes[frame.size++] = (uint8_t)(checksum >> 8);
    return frame;
}

/* Ends a line for the oracle. */
static inline void print_bytes(const uint8_t *data, size_t bytes)
{
    putchar(':');
    for (size_t i = 0; i < bytes; i++)
        printf("%02x", data[i]);
    putchar('\n');
}
