/* What the victims of the attacks on rich I/O share: a file on Linux, and ways to reach it. */
#pragma once
#include <bulkhead_io.h>
#include <fcntl.h>
#include <string.h>

/* Enough that no job has to wait for an arena, however many Linux never gives back. */
static const struct bh_io_options client_options = {.early_bytes = 256 << 10};

/* The moment at which that much of the present period has passed. */
static inline uint64_t into_period_ns(uint64_t period_ns, uint64_t part_ns)
{
    return bh_now_ns() / period_ns * period_ns + part_ns;
}

/* Each operation has an arena of its own, as one that is abandoned keeps it. */
static inline int64_t open_file(const char *path, uint64_t deadline_ns)
{
    struct bh_arena arena = {0};
    int status = bh_arena_open(&arena, strlen(path) + 1, deadline_ns);
    if (status < 0)
        return bh_io_errno(status);
    const char *shared = bh_arena_text(&arena, path);
    int64_t result = bh_io_do(bh_io_openat(AT_FDCWD, shared, O_RDWR | O_CREAT, 0600), deadline_ns);
    bh_arena_close(&arena);
    return result;
}

static inline int64_t write_file(int file, const void *data, size_t bytes, int64_t offset,
                                 uint64_t deadline_ns)
{
    struct bh_arena arena = {0};
    int status = bh_arena_open(&arena, bytes, deadline_ns);
    if (status < 0)
        return bh_io_errno(status);
    const void *shared = bh_arena_copy(&arena, data, bytes);
    int64_t result = bh_io_do(bh_io_write(file, shared, bytes, offset), deadline_ns);
    bh_arena_close(&arena);
    return result;
}

/* From its start. The length is the library's to check, so this takes it as it comes. */
static inline int64_t read_file(int file, void *data, size_t capacity, uint64_t deadline_ns)
{
    struct bh_arena arena = {0};
    int status = bh_arena_open(&arena, capacity, deadline_ns);
    if (status < 0)
        return bh_io_errno(status);
    void *shared = bh_arena_push(&arena, capacity);
    int64_t result = bh_io_do(bh_io_read(file, shared, capacity, 0), deadline_ns);
    if (result > 0)
        memcpy(data, shared, (size_t)result);
    bh_arena_close(&arena);
    return result;
}

/* For set-up, which has no deadline: waits for Linux to boot, and has it keep the bytes. Returns
 * the file, or ends the program. */
static inline int store_file(const char *path, const void *data, size_t bytes)
{
    if (bh_io_state() == BH_IO_CLOSED && bh_io_open(&client_options) < 0)
        bh_exit(1);
    int64_t file = bh_io_connect(BH_NEVER) < 0 ? -1 : open_file(path, BH_NEVER);
    if (file < 0 || write_file((int)file, data, bytes, 0, BH_NEVER) != (int64_t)bytes)
        bh_exit(1);
    return (int)file;
}
