/* read and write in all their forms. They go to the proxy, as io_uring would hand a file in memory
 * to a worker thread and does not honour O_NONBLOCK. */
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "lib/posix/files/buffers.h"
#include "lib/posix/files/calls.h"
#include "lib/posix/files/files.h"

enum {
    TRANSFERS_TO_LEARN = 2, /* a file that sees no more than these is never asked its kind */
    RANDOM_STEP_BYTES = 256,
    MOST_RANDOM_BYTES = 1 << 20,
    RWF_NOWAIT_FLAG = 8,
};

struct transfer {
    struct vector vector;
    int64_t offset; /* or BH_IO_HERE */
    int flags;      /* preadv2's */
};

static int parse(const struct call *call, enum direction direction, struct transfer *transfer)
{
    long number = call->number;
    bool is_second = number == SYS_preadv2 || number == SYS_pwritev2;
    bool is_single = number == SYS_read || number == SYS_write || number == SYS_pread64 ||
                     number == SYS_pwrite64;
    bool is_here = number == SYS_read || number == SYS_write || number == SYS_readv ||
                   number == SYS_writev || (is_second && (int64_t)call->a[3] == BH_IO_HERE);
    transfer->offset = is_here ? BH_IO_HERE : (int64_t)call->a[3];
    transfer->flags = is_second ? (int)call->a[5] : 0;
    if (!is_here && transfer->offset < 0)
        return -EINVAL;
    return (is_single ? vector_of_one : vector_of_many)(&transfer->vector, call->a[1], call->a[2],
                                                        direction);
}

/* Lets through only what this transfer cannot observe, and cannot make others observe. */
static int put_in_order(struct file *file, enum direction direction, bool is_ordinary)
{
    bool buffers = posix_settings.read_ahead_bytes || posix_settings.write_behind_bytes;
    if (!is_ordinary || !buffers)
        return is_ordinary ? 0 : settle();
    if (file->transfers < TRANSFERS_TO_LEARN)
        file->transfers++;
    else
        file_learn(file);
    if (file->kind == KIND_UNKNOWN && (behind_is_active() || ahead_is_active()))
        file_learn(file);
    if (file_never_blocks(file) && direction == WRITING)
        return ahead_give_back(AHEAD_SAME_INODE, file);
    if (file_never_blocks(file)) {
        /* Another descriptor that came from Linux may have the same offset. */
        bool may_lag = file->is_shared && !file->input[0];
        return (may_lag ? ahead_give_back(AHEAD_SAME_INODE, file) : 0) ?: behind_drain(file);
    }
    if (file->kind == KIND_UNKNOWN)
        return behind_is_active() || ahead_is_active() ? settle() : 0;
    if (direction == READING)
        return 0;
    int status = behind_drain(NULL);
    return status < 0 ? status : ahead_give_back(AHEAD_SHARED, NULL);
}

static int start(struct request **request, struct file *file, struct transfer *transfer,
                 enum direction direction)
{
    size_t bytes = least(transfer->vector.bytes, STEP_BYTES);
    int status = request_for_data(request, bytes, least(bytes, BH_PAGE_BYTES),
                                  transfer->flags ? 2 * sizeof(struct iovec) : 0);
    if (status < 0)
        return status;
    bytes = (*request)->bytes;
    struct vector ahead = transfer->vector;
    if (direction == WRITING && (status = vector_drain(&ahead, (*request)->data, bytes)) < 0) {
        request_drop(*request);
        return status;
    }
    bool is_here = transfer->offset == BH_IO_HERE;
    long number = direction == READING ? (is_here ? SYS_read : SYS_pread64)
                                       : (is_here ? SYS_write : SYS_pwrite64);
    struct bh_io_op op = BH_IO_CALL(number, BH_IO_COUNT, bytes, file_number(file), 0, bytes,
                                    transfer->offset, 0, transfer->flags);
    if (transfer->flags) {
        struct iovec piece = {(void *)bh_io_address((*request)->data, bytes), bytes};
        op.code = direction == READING ? SYS_preadv2 : SYS_pwritev2;
        op.arguments[2] = 1;
        bh_io_point(&op, 1, bh_arena_copy(&(*request)->arena, &piece, sizeof piece), sizeof piece);
    } else {
        bh_io_point(&op, 1, (*request)->data, bytes + !bytes);
    }
    request_submit(*request, &op, file);
    return 0;
}

/* For a read with an offset or flags, or of nothing. */
static long read_directly(struct file *file, struct transfer *transfer)
{
    long total = 0, result;
    bool is_full;
    do {
        struct request *request;
        if ((result = start(&request, file, transfer, READING)) < 0)
            break;
        bool is_here = transfer->offset == BH_IO_HERE;
        result = request_wait(request, is_here ? BLOCKING : QUICK, BH_NEVER);
        if (result < 0 && is_here && request->bytes && !file->input[0]) {
            input_add(file, request);
            break;
        }
        result = result < 0 ? result : request_result(request);
        if (result > 0)
            result = vector_fill(&transfer->vector, request->data, (size_t)result) ?: result;
        is_full = result == (long)request->bytes;
        request_drop(request);
        total += result > 0 ? result : 0;
        transfer->offset += result > 0 && !is_here ? result : 0;
    } while (is_full && transfer->vector.bytes && file_learn(file) == 0 && file_never_blocks(file));
    return total ? total : result;
}

static long read_random(struct vector *vector)
{
    uint8_t step[RANDOM_STEP_BYTES];
    long total = 0;
    while (vector->bytes && total < MOST_RANDOM_BYTES) {
        size_t bytes = least(vector->bytes, sizeof step);
        bh_random(step, bytes);
        int status = vector_fill(vector, step, bytes);
        if (status < 0)
            return total ? total : status;
        total += (long)bytes;
    }
    return total;
}

static int socket_flags(const struct transfer *transfer)
{
    return transfer->flags & RWF_NOWAIT_FLAG ? MSG_DONTWAIT : 0;
}

static long read_file(const struct call *call)
{
    struct file *file = call->file;
    struct transfer transfer;
    long result = parse(call, READING, &transfer);
    if (result < 0)
        return result;
    if (file->kind == KIND_RANDOM)
        return read_random(&transfer.vector);
    bool is_here = transfer.offset == BH_IO_HERE;
    if ((result = put_in_order(file, READING, is_here && !transfer.flags)) < 0)
        return result;
    if (!is_here || !transfer.vector.bytes)
        return read_directly(file, &transfer);
    if (file->kind == KIND_SOCKET)
        return socket_read(file, &transfer.vector, socket_flags(&transfer));
    if ((result = file_take_turn(file, READING, BH_NEVER)) < 0)
        return result;
    file->takes++;
    result = transfer.flags && !file->input[0] ? read_directly(file, &transfer)
                                               : input_read(file, &transfer.vector);
    file->is_busy[READING] = false;
    return result;
}

long call_read(const struct call *call)
{
    long result = read_file(call);
    if (!file_never_blocks(call->file))
        ahead_expire();
    return result;
}

int transfer_await_output(struct file *file, uint64_t deadline_ns)
{
    struct request *request = file->output;
    if (!request)
        return 0;
    int status = posix_wait(request_is_answered, request, deadline_ns, WAIT_SIGNALS);
    if (status == 0) {
        file->output = NULL;
        request_drop(request);
    }
    return status;
}

long transfer_finish_write(struct file *file, struct request *request, uint64_t deadline_ns)
{
    long result = request_wait(request, file_never_blocks(file) ? QUICK : BLOCKING, deadline_ns);
    if (result == 0)
        result = request_result(request);
    if (request_is_answered(request)) {
        request_drop(request);
        return result;
    }
    /* It may yet be written. EINTR, EAGAIN or a short count would have the program write it again.
     */
    file->output = request;
    return -ETIMEDOUT;
}

static long write_directly(struct file *file, struct transfer *transfer)
{
    long total = 0, result;
    bool is_full;
    do {
        struct request *request;
        if ((result = start(&request, file, transfer, WRITING)) < 0)
            break;
        size_t bytes = request->bytes;
        result = transfer_finish_write(file, request, BH_NEVER);
        is_full = result == (long)bytes;
        if (result > 0) {
            vector_skip(&transfer->vector, (size_t)result);
            total += result;
            transfer->offset += transfer->offset == BH_IO_HERE ? 0 : result;
        }
    } while (is_full && transfer->vector.bytes &&
             posix_may_go_on(BH_NEVER, !file_never_blocks(file)));
    file->has_written = total && !transfer->vector.bytes;
    if (result == -EPIPE)
        posix_raise(SIGPIPE);
    return total && !file->output ? total : result;
}

static long write_in_turn(struct file *file, struct transfer *transfer, bool is_ordinary)
{
    long result = transfer_await_output(file, BH_NEVER);
    if (result == 0 && is_ordinary)
        result = behind_write(file, &transfer->vector);
    if (result == 0)
        result = behind_drain(NULL);
    if (result == 0)
        result = behind_take_error(file);
    return result == 0 ? write_directly(file, transfer) : result;
}

long call_write(const struct call *call)
{
    struct file *file = call->file;
    struct transfer transfer;
    long result = parse(call, WRITING, &transfer);
    bool is_here = transfer.offset == BH_IO_HERE, is_ordinary = is_here && !transfer.flags;
    if (result < 0 || (result = put_in_order(file, WRITING, is_ordinary)) < 0)
        return result;
    if (file->kind == KIND_SOCKET)
        return is_here ? socket_write(file, &transfer.vector, socket_flags(&transfer)) : -ESPIPE;
    if ((result = file_take_turn(file, WRITING, BH_NEVER)) < 0)
        return result;
    result = write_in_turn(file, &transfer, is_ordinary);
    file->is_busy[WRITING] = false;
    return result;
}

void transfer_forget(struct file *file)
{
    /* A thread that is still in a call on the file keeps its own request. */
    while (file->input[0] && !file->is_busy[READING]) {
        request_cancel(file->input[0]);
        input_pop(file);
    }
    if (!file->is_busy[WRITING]) {
        struct request *output = file->output;
        file->output = NULL;
        request_drop(output);
    }
}

long files_check_mappable(int descriptor)
{
    struct file *file = table_find(descriptor);
    if (!file)
        return -EBADF;
    struct linux_stat status;
    long result = ask_status(file_hold(file), &status);
    if (result == 0)
        result = ask(file, SYS_fcntl, BH_IO_NUMBER, F_GETFL, 0);
    if (result >= 0 && !S_ISREG(status.mode))
        file_learn(file);
    bool has_pages = result >= 0 && (S_ISREG(status.mode) || file->kind == KIND_DEVICE);
    file_release(file);
    return result < 0                         ? result
           : result & O_PATH                  ? -EBADF
           : (result & O_ACCMODE) == O_WRONLY ? -EACCES
           : has_pages                        ? 0
                                              : -ENODEV;
}

long files_read_at(int descriptor, void *to, size_t bytes, uint64_t offset)
{
    struct file *file = table_find(descriptor);
    if (!file || offset > INT64_MAX)
        return file ? -EINVAL : -EBADF;
    struct transfer transfer = {
        {.address = (uintptr_t)to, .piece_bytes = bytes, .bytes = bytes, .is_runtime = true},
        .offset = (int64_t)offset};
    file_hold(file);
    long result = settle();
    /* Again after a short read, since an error hides behind one. */
    while (result >= 0 && transfer.vector.bytes && (result = read_directly(file, &transfer)) > 0) {
    }
    file_release(file);
    return result < 0 ? result : (long)(bytes - transfer.vector.bytes);
}
