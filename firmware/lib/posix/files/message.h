/* What sending and receiving on a socket have in common. Both go through io_uring. */
#pragma once
#include "lib/posix/files/buffers.h"

enum {
    MOST_RECORD_BYTES = 256 << 10, /* above Linux's default for any socket's buffer */
    MOST_CONTROL_BYTES = 2048,
    MOST_MESSAGES = 1024, /* in one sendmmsg or recvmmsg */
    /* What a request needs beside its data and control messages, each aligned. */
    ENVELOPE_BYTES = sizeof(struct sockaddr_storage) + BH_IO_TABLE_BYTES(1) + 64,
};

/* Linux's struct msghdr. musl's has ints and padding for two of the lengths. */
struct linux_message {
    uint64_t name_at;
    uint32_t name_bytes, padding;
    uint64_t pieces_at, piece_count;
    uint64_t control_at, control_bytes;
    int32_t flags;
};

struct linux_messages_entry {
    struct linux_message message;
    uint32_t bytes;
};

/* A request for a part of a stream, or for a whole record. */
static inline int message_request(struct request **request, const struct file *file, size_t bytes,
                                  size_t extra_bytes)
{
    bytes = least(bytes, file->has_records ? MOST_RECORD_BYTES : STEP_BYTES);
    return request_for_data(request, bytes, file->has_records ? bytes : least(bytes, 1024),
                            extra_bytes);
}
