#include "lib/posix/files/files.h"

#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/posix/files/buffers.h"
#include "lib/posix/files/calls.h"
#include "lib/posix/files/forward.h"

enum entry_flag {
    ON_FILE = 1,   /* the first argument is a descriptor */
    ON_SOCKET = 3, /* and must be a socket */
    SETTLES_ITSELF = 4,
    LISTENS = 8, /* shows nothing to others, so it need not wait for what is buffered */
};

static const struct entry {
    handler *handle;
    unsigned flags;
} entries[] = {
    [SYS_read] = {call_read, ON_FILE | SETTLES_ITSELF},
    [SYS_readv] = {call_read, ON_FILE | SETTLES_ITSELF},
    [SYS_pread64] = {call_read, ON_FILE | SETTLES_ITSELF},
    [SYS_preadv] = {call_read, ON_FILE | SETTLES_ITSELF},
    [SYS_preadv2] = {call_read, ON_FILE | SETTLES_ITSELF},
    [SYS_write] = {call_write, ON_FILE | SETTLES_ITSELF},
    [SYS_writev] = {call_write, ON_FILE | SETTLES_ITSELF},
    [SYS_pwrite64] = {call_write, ON_FILE | SETTLES_ITSELF},
    [SYS_pwritev] = {call_write, ON_FILE | SETTLES_ITSELF},
    [SYS_pwritev2] = {call_write, ON_FILE | SETTLES_ITSELF},
    [SYS_sendfile] = {call_copy, 0},
    [SYS_copy_file_range] = {call_copy, 0},
    [SYS_splice] = {call_copy, 0},
    [SYS_fsync] = {call_fsync, ON_FILE},
    [SYS_fdatasync] = {call_fsync, ON_FILE},

    [SYS_openat] = {call_openat, 0},
    [SYS_close] = {call_close, SETTLES_ITSELF},
    [SYS_close_range] = {call_close_range, 0},
    [SYS_dup] = {call_dup, ON_FILE},
    [SYS_dup3] = {call_dup3, 0},
    [SYS_pipe2] = {call_pair, 0},
    [SYS_eventfd2] = {call_eventfd2, 0},
    [SYS_memfd_create] = {call_memfd_create, 0},
    [SYS_fcntl] = {call_fcntl, ON_FILE},
    [SYS_ioctl] = {call_ioctl, ON_FILE},
    [SYS_chdir] = {call_chdir, 0},
    [SYS_fchdir] = {call_chdir, ON_FILE},

    [SYS_getgroups] = {call_getgroups, 0},
    [SYS_setgroups] = {call_set_id, 0},
    [SYS_setuid] = {call_set_id, 0},
    [SYS_setgid] = {call_set_id, 0},
    [SYS_setreuid] = {call_set_id, 0},
    [SYS_setregid] = {call_set_id, 0},
    [SYS_setresuid] = {call_set_id, 0},
    [SYS_setresgid] = {call_set_id, 0},

    [SYS_socket] = {call_socket, 0},
    [SYS_socketpair] = {call_pair, 0},
    [SYS_bind] = {call_with_address, ON_FILE},
    [SYS_connect] = {call_with_address, ON_FILE},
    [SYS_accept] = {call_accept, ON_SOCKET | LISTENS},
    [SYS_accept4] = {call_accept, ON_SOCKET | LISTENS},
    [SYS_getsockname] = {call_get_name, ON_FILE},
    [SYS_getpeername] = {call_get_name, ON_FILE},
    [SYS_getsockopt] = {call_getsockopt, ON_FILE},
    [SYS_setsockopt] = {call_setsockopt, ON_SOCKET},
    [SYS_recvfrom] = {call_recvfrom, ON_SOCKET | LISTENS},
    [SYS_recvmsg] = {call_recvmsg, ON_SOCKET | LISTENS},
    [SYS_recvmmsg] = {call_recvmmsg, ON_SOCKET | LISTENS},
    [SYS_sendto] = {call_sendto, ON_SOCKET},
    [SYS_sendmsg] = {call_sendmsg, ON_SOCKET},
    [SYS_sendmmsg] = {call_sendmmsg, ON_SOCKET},

    [SYS_ppoll] = {call_ppoll, LISTENS},
    [SYS_pselect6] = {call_pselect6, LISTENS},
    [SYS_epoll_create1] = {call_epoll_create1, 0},
    [SYS_epoll_ctl] = {call_epoll_ctl, ON_FILE},
    [SYS_epoll_pwait] = {call_epoll_pwait, ON_FILE | LISTENS},
    [SYS_epoll_pwait2] = {call_epoll_pwait, ON_FILE | LISTENS},
};

int settle(void)
{
    return behind_drain(NULL) ?: ahead_give_back(AHEAD_ALL, NULL);
}

static long run(const struct entry *entry, long number, const uint64_t arguments[6])
{
    struct call call = {number, arguments, NULL};
    if (entry->flags & ON_FILE) {
        call.file = table_find((int)arguments[0]);
        if (!call.file)
            return -EBADF;
        file_hold(call.file);
    }
    long result = entry->flags & (SETTLES_ITSELF | LISTENS) ? 0 : settle();
    if (result == 0 && (entry->flags & ON_SOCKET) == ON_SOCKET)
        result = socket_learn(call.file);
    if (result == 0)
        result = entry->handle(&call);
    if (entry->flags & LISTENS)
        ahead_expire();
    /* Another thread has closed it meanwhile, and left the rest to this one. */
    if (call.file && !call.file->descriptors)
        file_close(call.file);
    else
        file_release(call.file);
    return result;
}

bool files_call(long number, const uint64_t arguments[6], long *result)
{
    const struct shape *shape = plain_shape(number);
    bool has_entry = (size_t)number < sizeof entries / sizeof *entries && entries[number].handle;
    if (!shape && !has_entry)
        return false;
    request_reap();
    *result = shape ? settle() ?: forward(number, shape, arguments)
                    : run(&entries[number], number, arguments);
    return true;
}

void files_flush(void)
{
    if (behind_drain_regardless() == 0)
        ahead_give_back(AHEAD_ALL, NULL);
}

/* strerror wants a locale, and the thread pointer is the program's. */
static const char *error_text(int error)
{
    return error == ENOSPC      ? "No space left on device"
           : error == EDQUOT    ? "Disk quota exceeded"
           : error == EFBIG     ? "File too large"
           : error == ETIMEDOUT ? "Linux did not answer in time"
                                : "Input/output error";
}

static void complain(const char *cause)
{
    char line[96];
    struct file *errors = table_find(STDERR_FILENO);
    struct request *request;
    size_t bytes = (size_t)snprintf(line, sizeof line, "bulkhead: write error: %s\n", cause);
    bh_log("a write was lost: %s", cause);
    if (!errors || behind_is_active() || request_for_data(&request, bytes, bytes, 0) < 0)
        return;
    struct bh_io_op op = BH_IO_CALL(SYS_write, BH_IO_COUNT, bytes, file_number(errors), 0, bytes);
    bh_io_point(&op, 1, memcpy(request->data, line, bytes), bytes);
    request_submit(request, &op, errors);
    posix_wait(request_is_answered, request, bh_now_ns() + SILENCE_NS, 0);
    request_drop(request);
}

int files_finish(int status)
{
    files_flush();
    int error = behind_untold_error();
    if (error)
        complain(error_text(error));
    return error && !status ? 1 : status;
}
