/* Reads at a file's own offset. What Linux has read and the program has not stays with the file:
 * for the next read, or to be given back with lseek. */
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/posix/files/buffers.h"

enum {
    STREAK_TO_READ_AHEAD = 2,
    MOST_FILES_AHEAD = 4,
    WORDS = DESCRIPTORS / 64,
};

static uint64_t with_input[WORDS]; /* by file */
static unsigned with_input_count;
static uint32_t epoch = 1; /* what was read ahead in an earlier one is out of date */

void input_add(struct file *file, struct request *request)
{
    if (!file->input[0]) {
        with_input[file_number(file) / 64] |= 1ULL << file_number(file) % 64;
        with_input_count++;
    }
    file->input[file->input[0] != NULL] = request;
}

void input_pop(struct file *file)
{
    struct request *request = file->input[0];
    file->input[0] = file->input[1];
    file->input[1] = NULL;
    if (!file->input[0]) {
        with_input[file_number(file) / 64] &= ~(1ULL << file_number(file) % 64);
        with_input_count--;
    }
    request_drop(request);
}

static size_t unread_bytes(struct request *request)
{
    if (!request || !request_is_answered(request) || request->promise.result < 0)
        return 0;
    return least((size_t)request->promise.result, request->bytes) - request->taken;
}

size_t input_bytes(const struct file *file)
{
    return unread_bytes(file->input[0]) + unread_bytes(file->input[1]);
}

int input_await(struct file *file, uint64_t deadline_ns)
{
    for (struct request *request; (request = file->input[0]);) {
        int status = 0;
        if (!request_is_answered(request))
            status = request_wait(request, file_never_blocks(file) ? QUICK : BLOCKING, deadline_ns);
        if (request_is_answered(request) && request_came_to_nothing(request))
            input_pop(file);
        else if (status == 0)
            return 1;
        if (status < 0)
            return status;
    }
    return 0;
}

int input_await_earlier(struct file *file, uint64_t deadline_ns)
{
    int status = input_await(file, deadline_ns);
    if (status != 1 || file->input[0]->promise.result != -EAGAIN)
        return status;
    input_pop(file);
    return 0;
}

static int start_read(struct file *file, size_t bytes)
{
    struct request *request;
    int status = request_for_data(&request, bytes, least(bytes, BH_PAGE_BYTES), 0);
    if (status < 0)
        return status;
    struct bh_io_op op =
        BH_IO_CALL(SYS_read, BH_IO_COUNT, request->bytes, file_number(file), 0, request->bytes);
    bh_io_point(&op, 1, request->data, request->bytes);
    request_submit(request, &op, file);
    input_add(file, request);
    return 0;
}

static int rewind_input(struct file *file)
{
    for (unsigned i = 0; i < 2; i++) {
        int status = file->input[i] ? request_wait(file->input[i], QUICK, BH_NEVER) : 0;
        if (status < 0 && !request_is_answered(file->input[i]))
            return status;
    }
    size_t bytes = input_bytes(file);
    struct request *seek = NULL;
    if (bytes && file->kind == KIND_REGULAR) {
        int status = request_new(&seek, 0);
        if (status < 0)
            return status;
        request_submit(seek,
                       &BH_IO_CALL(SYS_lseek, BH_IO_NUMBER, 0, file_number(file), -bytes, SEEK_CUR),
                       file);
    }
    while (file->input[0])
        input_pop(file);
    file->streak = 0;
    if (!seek)
        return 0;
    /* If it is given up, it stays as an input of no bytes, which no later read can overtake. */
    input_add(file, seek);
    int status = wait_quick(request_is_answered, seek);
    if (status == 0)
        input_pop(file);
    return status;
}

void ahead_expire(void)
{
    epoch++;
}

static bool may_read_ahead(struct file *file)
{
    if (!posix_settings.read_ahead_bytes || !file->may_buffer)
        return false;
    if (file->streak < STREAK_TO_READ_AHEAD) {
        file->streak++;
        return false;
    }
    return file->input[0] || with_input_count < MOST_FILES_AHEAD;
}

/* Moves the oldest input to the program. Returns how much, or its error. */
static long deliver(struct file *file, struct vector *vector)
{
    struct request *request = file->input[0];
    long result = request_result(request);
    if (result > 0) {
        result = (long)least(unread_bytes(request), vector->bytes);
        int status = vector_fill(vector, request->data + request->taken, (size_t)result);
        if (status < 0)
            return status;
        request->taken += (size_t)result;
    }
    if (!unread_bytes(request))
        input_pop(file);
    return result;
}

long input_read(struct file *file, struct vector *vector)
{
    if (file_never_blocks(file) && file->streak_epoch != epoch) {
        int status = rewind_input(file);
        if (status < 0)
            return status;
        file->streak_epoch = epoch;
    }
    size_t ahead_bytes = may_read_ahead(file) ? posix_settings.read_ahead_bytes : 0;
    long total = 0, result;
    bool is_fresh = false; /* the oldest input was asked for in this call */
    for (;;) {
        result = input_await(file, BH_NEVER);
        if (result == 0) {
            size_t bytes = least(vector->bytes, STEP_BYTES);
            is_fresh = true;
            result = start_read(file, bytes > ahead_bytes ? bytes : ahead_bytes);
            if (result == 0)
                continue;
        }
        if (result < 0)
            break;
        bool is_full = file->input[0]->promise.result == (int64_t)file->input[0]->bytes;
        if (ahead_bytes && is_full && !file->input[1])
            start_read(file, ahead_bytes);
        result = deliver(file, vector);
        total += result > 0 ? result : 0;
        if (result < 0 || !vector->bytes || (is_fresh && !is_full))
            break;
        /* A file gives all that it has, and it may have grown since an older read met its end. */
        if (file_learn(file) < 0 || !file_never_blocks(file))
            break;
        is_fresh = false;
    }
    return total ? total : result;
}

bool ahead_is_active(void)
{
    for (unsigned word = 0; word < WORDS && with_input_count; word++)
        for (uint64_t bits = with_input[word]; bits; bits &= bits - 1)
            if (file_never_blocks(file_by_number((int)word * 64 + __builtin_ctzll(bits))))
                return true;
    return false;
}

static int give_back(struct file *file)
{
    /* A read that was given up may be on any kind of file. One in progress owes nothing yet. */
    int status = file->kind == KIND_UNKNOWN && !file->is_busy[READING] ? file_learn(file) : 0;
    if (status < 0 || !file_never_blocks(file))
        return status;
    status = file_take_turn(file, READING, BH_NEVER);
    if (status < 0)
        return status;
    status = rewind_input(file);
    file->is_busy[READING] = false;
    return status;
}

static bool is_in_scope(const struct file *file, enum ahead_scope scope, const struct file *other)
{
    if (scope == AHEAD_SAME_INODE)
        return file->kind == KIND_REGULAR && file->device == other->device &&
               file->inode == other->inode;
    return scope == AHEAD_ALL || file->is_shared;
}

int ahead_give_back(enum ahead_scope scope, const struct file *other)
{
    int status = 0;
    epoch += scope == AHEAD_ALL;
    for (unsigned word = 0; word < WORDS && with_input_count && status == 0; word++)
        for (uint64_t bits = with_input[word]; bits && status == 0; bits &= bits - 1) {
            struct file *file = file_by_number((int)word * 64 + __builtin_ctzll(bits));
            if (file->input[0] && is_in_scope(file, scope, other)) {
                status = give_back(file_hold(file));
                file_release(file);
            }
        }
    return status;
}
