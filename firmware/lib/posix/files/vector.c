#include <limits.h>
#include <string.h>

#include "lib/posix/files/buffers.h"

#define MOST_TRANSFER_BYTES ((size_t)0x7ffff000) /* Linux's MAX_RW_COUNT */

/* A bad buffer is refused before anything is taken from a pipe or a socket. */
static int check_piece(uint64_t address, size_t bytes, enum direction direction)
{
    if (bytes > SSIZE_MAX)
        return -EINVAL;
    return !bytes || user_allows(address, 1, direction == READING) ? 0 : -EFAULT;
}

int vector_of_one(struct vector *vector, uint64_t address, size_t bytes, enum direction direction)
{
    size_t kept = least(bytes, MOST_TRANSFER_BYTES);
    *vector = (struct vector){.address = address, .piece_bytes = kept, .bytes = kept};
    return check_piece(address, bytes, direction) < 0 ? -EFAULT : 0;
}

int vector_of_many(struct vector *vector, uint64_t pieces_at, uint64_t count,
                   enum direction direction)
{
    *vector = (struct vector){.pieces_at = pieces_at, .piece_count = count};
    if (count > IOV_MAX)
        return -EINVAL;
    for (size_t i = 0; i < count; i++) {
        struct iovec piece;
        int status = user_read(&piece, pieces_at + i * sizeof piece, sizeof piece);
        if (status == 0)
            status = check_piece((uintptr_t)piece.iov_base, piece.iov_len, direction);
        if (status < 0)
            return status;
        vector->bytes = least(vector->bytes + piece.iov_len, MOST_TRANSFER_BYTES);
    }
    return 0;
}

/* The pieces are read again as they are reached, and another thread may have changed them. */
static int next_piece(struct vector *vector)
{
    struct iovec piece;
    if (!vector->piece_count || user_read(&piece, vector->pieces_at, sizeof piece) < 0)
        return -EFAULT;
    vector->piece_count--;
    vector->pieces_at += sizeof piece;
    vector->address = (uintptr_t)piece.iov_base;
    vector->piece_bytes = piece.iov_len;
    return 0;
}

static int move(struct vector *vector, uint8_t *to, const uint8_t *from, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        size_t step = least(bytes - done, vector->piece_bytes);
        int status = 0;
        if (!step)
            status = next_piece(vector);
        else if (from && vector->is_runtime)
            memcpy((void *)vector->address, from + done, step);
        else if (from)
            status = user_write(vector->address, from + done, step);
        else if (to)
            status = user_read(to + done, vector->address, step);
        if (status < 0)
            return status;
        vector->address += step;
        vector->piece_bytes -= step;
        vector->bytes -= step;
        done += step;
    }
    return 0;
}

int vector_fill(struct vector *vector, const void *from, size_t bytes)
{
    return move(vector, NULL, from, bytes);
}

int vector_drain(struct vector *vector, void *to, size_t bytes)
{
    return move(vector, to, NULL, bytes);
}

void vector_skip(struct vector *vector, size_t bytes)
{
    if (move(vector, NULL, NULL, bytes) < 0)
        vector->bytes = 0;
}
