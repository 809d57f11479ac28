/* The proxy's own services: what it was started with, its children, and others' descriptors. */
#include <string.h>

#include "lib/io/io.h"

/* Linux's numbers, which are the same on every architecture. */
enum { PIDFD_OPEN = 434, PIDFD_GETFD = 438, MOST_PID = 1 << 22 };

/* Most texts fit this, which saves growing the portal for the largest that might. */
enum { FIRST_TRY_BYTES = 8192 - 256 };

static bool is_sound(const struct bh_proxy_process *process, const char *text, size_t bytes)
{
    uint64_t strings = 0;
    for (size_t at = 0; at < bytes; at++)
        strings += !text[at];
    return strings == (uint64_t)process->argument_count + process->variable_count &&
           process->argument_count && !text[bytes - 1] && process->umask <= 0777 && process->pid &&
           process->pid <= MOST_PID && process->parent_pid <= MOST_PID && process->is_run <= 1;
}

static int64_t describe(struct bh_proxy_process *process, char *text, size_t capacity,
                        uint64_t deadline_ns)
{
    struct bh_arena arena;
    int status = bh_arena_open(&arena, sizeof *process + 16 + capacity, deadline_ns);
    if (status < 0)
        return bh_io_errno(status);
    void *shared_process = bh_arena_push(&arena, sizeof *process);
    void *shared_text = bh_arena_push(&arena, capacity);
    struct bh_io_op op = BH_IO_CALL(BH_PROXY_DESCRIBE, BH_IO_COUNT, capacity, 0, 0, capacity);
    bh_io_point(&op, 0, shared_process, sizeof *process);
    bh_io_point(&op, 1, shared_text, capacity);
    int64_t bytes = bh_io_do(op, deadline_ns);
    if (bytes >= 0) {
        memcpy(process, shared_process, sizeof *process);
        memcpy(text, shared_text, (size_t)bytes);
        __atomic_signal_fence(__ATOMIC_SEQ_CST); /* so that it is the copy that is checked */
    }
    bh_arena_close(&arena);
    return bytes < 0 || is_sound(process, text, (size_t)bytes) ? bytes : BH_IO_LIE;
}

int64_t bh_io_describe(struct bh_proxy_process *process, char *text, size_t capacity,
                       uint64_t deadline_ns)
{
    size_t tried = FIRST_TRY_BYTES;
    for (;; tried *= 4) {
        int64_t result = describe(process, text, tried < capacity ? tried : capacity, deadline_ns);
        if (result != -E2BIG || tried >= capacity)
            return result;
    }
}

static size_t measure(char *const texts[], uint32_t *count)
{
    size_t bytes = 0;
    for (*count = 0; texts && texts[*count]; ++*count)
        bytes += strlen(texts[*count]) + 1;
    return bytes;
}

static char *append(char *to, const char *text)
{
    size_t bytes = strlen(text) + 1;
    return (char *)memcpy(to, text, bytes) + bytes;
}

int64_t bh_io_spawn(const char *path, char *const arguments[], char *const variables[],
                    const struct bh_proxy_child *child, const struct bh_proxy_move moves[],
                    uint64_t deadline_ns)
{
    struct bh_proxy_child counted = *child;
    size_t move_bytes = counted.move_count * sizeof *moves;
    size_t text_bytes = strlen(path) + 1 + measure(arguments, &counted.argument_count) +
                        measure(variables, &counted.variable_count);
    struct bh_arena arena;
    int status = bh_arena_open(&arena, sizeof counted + move_bytes + text_bytes + 32, deadline_ns);
    if (status < 0)
        return bh_io_errno(status);
    struct bh_io_op op = BH_IO_CALL(BH_PROXY_SPAWN, BH_IO_COUNT, MOST_PID, 0, 0, text_bytes);
    bh_io_point(&op, 0, bh_arena_copy(&arena, &counted, sizeof counted), sizeof counted);
    bh_io_point(&op, 3, bh_arena_copy(&arena, moves, move_bytes), move_bytes);
    char *text = bh_arena_push(&arena, text_bytes);
    bh_io_point(&op, 1, text, text_bytes);
    text = append(text, path);
    for (uint32_t i = 0; i < counted.argument_count; i++)
        text = append(text, arguments[i]);
    for (uint32_t i = 0; i < counted.variable_count; i++)
        text = append(text, variables[i]);
    int64_t pid = bh_io_do(op, deadline_ns);
    bh_arena_close(&arena);
    return pid ? pid : BH_IO_LIE;
}

int64_t bh_io_take_descriptor(int proxy_pid, int descriptor, uint64_t deadline_ns)
{
    int64_t process =
        bh_io_do(BH_IO_CALL(PIDFD_OPEN, BH_IO_DESCRIPTOR, 0, (uint64_t)proxy_pid), deadline_ns);
    if (process < 0)
        return process;
    int64_t copy = bh_io_do(
        BH_IO_CALL(PIDFD_GETFD, BH_IO_DESCRIPTOR, 0, (uint64_t)process, (uint64_t)descriptor),
        deadline_ns);
    io_lock();
    if (copy != BH_IO_LOST)
        io_discard_descriptor((int)process);
    io_unlock();
    return copy;
}
