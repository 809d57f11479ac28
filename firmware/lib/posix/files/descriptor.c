/* Making, copying and closing descriptors, and the calls on whole files. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "lib/posix/files/buffers.h"
#include "lib/posix/files/calls.h"
#include "lib/posix/files/forward.h"

enum {
    CLOSE_RANGE_UNSHARE_FLAG = 2,
    CLOSE_RANGE_CLOEXEC_FLAG = 4,
    MFD_CLOEXEC_FLAG = 1,
    MOST_COPY_BYTES = 16 << 20, /* in one call, so that it keeps to a timeout */
};

long call_openat(const struct call *call)
{
    int flags = (int)call->a[2];
    bool creates = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE, is_random;
    if (!table_has_room(1))
        return -EMFILE;
    uint64_t arguments[6] = {call->a[0], call->a[1], call->a[2], creates ? call->a[3] : 0};
    long number = forward_open(arguments, &is_random);
    is_random &= (flags & O_ACCMODE) != O_WRONLY && !(flags & O_PATH);
    return table_adopt(number, is_random ? KIND_RANDOM : KIND_UNKNOWN, flags & O_CLOEXEC);
}

long call_eventfd2(const struct call *call)
{
    if (!table_has_room(1))
        return -EMFILE;
    long number = forward(call->number, SHAPE({INT, INT}, .expect = BH_IO_DESCRIPTOR), call->a);
    return table_adopt(number, KIND_STREAM, call->a[1] & O_CLOEXEC);
}

long call_memfd_create(const struct call *call)
{
    if (!table_has_room(1))
        return -EMFILE;
    long number = forward(call->number, SHAPE({TEXT, INT}, .expect = BH_IO_DESCRIPTOR), call->a);
    return table_adopt(number, KIND_UNKNOWN, call->a[1] & MFD_CLOEXEC_FLAG);
}

static long ask_for_pair(const struct call *call, int numbers[2])
{
    struct request *request;
    long result = request_for_data(&request, 2 * sizeof(int), 2 * sizeof(int), 0);
    if (result < 0)
        return result;
    bool is_pipe = call->number == SYS_pipe2;
    struct bh_io_op op = BH_IO_CALL(call->number, BH_IO_ZERO, 0, (int)call->a[0], (int)call->a[1],
                                    is_pipe ? 0 : (int)call->a[2]);
    bh_io_point(&op, is_pipe ? 0 : 3, request->data, request->bytes);
    result = request_run(request, &op, NULL, QUICK);
    memcpy(numbers, request->data, request->bytes);
    request_drop(request);
    return result;
}

/* pipe2 and socketpair, whose flags are both the second argument. */
long call_pair(const struct call *call)
{
    bool is_pipe = call->number == SYS_pipe2;
    int numbers[2], descriptors[2] = {-1, -1};
    long result = table_has_room(2) ? ask_for_pair(call, numbers) : -EMFILE;
    if (result < 0)
        return result;
    struct file *ends[] = {file_adopt(numbers[0]), file_adopt(numbers[1])};
    result = !ends[0] || !ends[1] ? -EIO : table_has_room(2) ? 0 : -EMFILE;
    for (unsigned i = 0; i < 2 && result == 0; i++) {
        ends[i]->kind = KIND_STREAM;
        if (!is_pipe)
            socket_made(ends[i], (int)call->a[1]);
        descriptors[i] = table_add(ends[i], 0, call->a[1] & O_CLOEXEC);
    }
    if (result == 0)
        result = user_write(call->a[is_pipe ? 0 : 3], descriptors, sizeof descriptors);
    for (unsigned i = 0; i < 2; i++) {
        if (result < 0)
            file_release(table_take(descriptors[i]));
        file_release(ends[i]);
    }
    return result;
}

/* The descriptor goes whatever comes of it, as on Linux, so the call is never made again. */
long call_close(const struct call *call)
{
    struct file *file = table_take((int)call->a[0]);
    if (!file)
        return -EBADF;
    int status = settle();
    int error = behind_take_error(file);
    int closed = file_close(file);
    return error ? error : status == -ERESTARTSYS ? -EINTR : status ? status : closed;
}

long call_close_range(const struct call *call)
{
    unsigned first = (unsigned)call->a[0], last = (unsigned)call->a[1];
    unsigned flags = (unsigned)call->a[2];
    if (first > last || flags & ~(unsigned)(CLOSE_RANGE_UNSHARE_FLAG | CLOSE_RANGE_CLOEXEC_FLAG))
        return -EINVAL;
    for (unsigned descriptor = first; descriptor <= last && descriptor < DESCRIPTORS; descriptor++)
        if (flags & CLOSE_RANGE_CLOEXEC_FLAG)
            *table_closes_on_exec((int)descriptor) = true;
        else if (table_find((int)descriptor))
            file_close(table_take((int)descriptor));
    return 0;
}

long call_dup(const struct call *call)
{
    return table_find((int)call->a[0]) == call->file ? table_add(call->file, 0, false) : -EBADF;
}

long call_dup3(const struct call *call)
{
    int from = (int)call->a[0], to = (int)call->a[1], flags = (int)call->a[2];
    if (flags & ~O_CLOEXEC || from == to)
        return -EINVAL;
    struct file *file = table_find(from);
    if (!file || (unsigned)to >= DESCRIPTORS)
        return -EBADF;
    struct file *replaced = table_take(to);
    table_put(to, file, flags);
    if (replaced)
        file_close(replaced);
    return to;
}

/* A child that is still to be started must not move the proxy, which is its parent too. */
static long enter_as_child(const struct call *call)
{
    struct file *folder = NULL;
    if (call->number == SYS_chdir) {
        uint64_t arguments[6] = {(uint64_t)AT_FDCWD, call->a[0], O_PATH | O_DIRECTORY};
        long number = forward_open(arguments, NULL);
        if (number < 0 || !(folder = file_adopt(number)))
            return number < 0 ? number : -EIO;
    } else {
        struct linux_stat status;
        long result = ask_status(call->file, &status);
        if (result < 0 || !S_ISDIR(status.mode))
            return result < 0 ? result : -ENOTDIR;
        folder = file_hold(call->file);
    }
    file_release(*table_folder());
    *table_folder() = folder;
    return 0;
}

long call_chdir(const struct call *call)
{
    if (*posix_child_slot())
        return enter_as_child(call);
    return forward(call->number, call->number == SYS_chdir ? SHAPE({PATH}) : SHAPE({FD}), call->a);
}

long call_fsync(const struct call *call)
{
    return behind_take_error(call->file) ?: ask(call->file, call->number, BH_IO_ZERO, 0, 0);
}

/* sendfile, copy_file_range and splice. */
long call_copy(const struct call *call)
{
    bool is_sendfile = call->number == SYS_sendfile;
    struct shape shape =
        is_sendfile ? *SHAPE({FD, FD, OFFSET, LONG}) : *SHAPE({FD, OFFSET, FD, OFFSET, LONG, INT});
    uint64_t arguments[6];
    memcpy(arguments, call->a, sizeof arguments);
    uint64_t *bytes = &arguments[is_sendfile ? 3 : 4];
    *bytes = least(*bytes, MOST_COPY_BYTES);
    shape.expect = BH_IO_COUNT;
    shape.most = (int64_t)*bytes;
    shape.patience = call->number == SYS_copy_file_range ? QUICK : BLOCKING;

    struct file *from = table_find((int)arguments[is_sendfile ? 1 : 0]);
    struct file *to = table_find((int)arguments[is_sendfile ? 0 : 2]);
    if (!from || !to)
        return -EBADF;
    /* Linux does not have the next bytes. On EINVAL programs go back to read and write. */
    if (from->input[0] || from->kind == KIND_RANDOM)
        return -EINVAL;
    long result = behind_take_error(to) ?: forward(call->number, &shape, arguments);
    if (result == -EPIPE)
        posix_raise(SIGPIPE);
    return result;
}
