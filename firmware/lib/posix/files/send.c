/* Sending on a socket. It returns only when Linux has the data, so errors are never late. */
#include <signal.h>
#include <string.h>

#include "lib/posix/files/calls.h"
#include "lib/posix/files/message.h"

/* What goes with the first bytes. */
struct envelope {
    size_t name_bytes, control_bytes;
    struct sockaddr_storage name;
    uint8_t control[MOST_CONTROL_BYTES];
};

static int start(struct request **started, struct file *file, struct vector vector,
                 const struct envelope *envelope, int flags)
{
    int status = message_request(started, file, vector.bytes,
                                 envelope ? ENVELOPE_BYTES + envelope->control_bytes : 0);
    if (status < 0)
        return status;
    struct request *request = *started;
    if ((status = vector_drain(&vector, request->data, request->bytes)) < 0) {
        request_drop(request);
        return status;
    }
    struct iovec piece = {request->data, request->bytes};
    struct msghdr message = {.msg_iov = &piece, .msg_iovlen = 1};
    struct bh_io_op op = bh_io_send(file_number(file), request->data, request->bytes, flags);
    if (envelope) {
        struct bh_arena *arena = &request->arena;
        message.msg_namelen = (socklen_t)envelope->name_bytes;
        message.msg_controllen = (socklen_t)envelope->control_bytes;
        if (envelope->name_bytes)
            message.msg_name = bh_arena_copy(arena, &envelope->name, envelope->name_bytes);
        if (envelope->control_bytes)
            message.msg_control = bh_arena_copy(arena, envelope->control, envelope->control_bytes);
        op = bh_io_sendmsg(file_number(file), &message, bh_arena_push(arena, BH_IO_TABLE_BYTES(1)),
                           flags);
    }
    request_submit(request, &op, file);
    return 0;
}

static long send_in_turn(struct file *file, struct vector *vector, const struct envelope *envelope,
                         int flags, uint64_t deadline_ns)
{
    long total = 0, result = transfer_await_output(file, deadline_ns);
    while (result >= 0) {
        struct request *request;
        if ((result = start(&request, file, *vector, total ? NULL : envelope, flags)) < 0)
            break;
        size_t bytes = request->bytes;
        if ((result = transfer_finish_write(file, request, deadline_ns)) <= 0)
            break;
        total += result;
        vector_skip(vector, (size_t)result);
        /* io_uring sends what fits, where a blocking call goes on. */
        if (!vector->bytes || file->has_records || (flags & MSG_DONTWAIT && (size_t)result < bytes))
            break;
        if (!posix_may_go_on(deadline_ns, true))
            break;
    }
    return total && !file->output ? total : result;
}

static long send_all(struct file *file, struct vector *vector, const struct envelope *envelope,
                     int flags)
{
    flags = (flags & ~MSG_WAITALL) | (file->is_nonblocking ? MSG_DONTWAIT : 0);
    if (file->has_records && vector->bytes > MOST_RECORD_BYTES)
        return -EMSGSIZE;
    /* The other thread may wait for ever, and then there is no room for this one either. */
    if (flags & MSG_DONTWAIT && !file->is_nonblocking && file->is_busy[WRITING])
        return -EAGAIN;
    uint64_t deadline_ns = flags & MSG_DONTWAIT ? BH_NEVER : socket_deadline(file, WRITING);
    long result = file_take_turn(file, WRITING, deadline_ns);
    if (result == 0) {
        result = send_in_turn(file, vector, envelope, flags | MSG_NOSIGNAL, deadline_ns);
        file->is_busy[WRITING] = false;
    }
    if (result == -EPIPE && !(flags & MSG_NOSIGNAL) && !file->has_records)
        posix_raise(SIGPIPE);
    return socket_status(result, deadline_ns);
}

long socket_write(struct file *file, struct vector *vector, int flags)
{
    return send_all(file, vector, NULL, flags);
}

static int read_name(struct envelope *envelope, uint64_t at, uint32_t bytes)
{
    envelope->name_bytes = at ? bytes : 0;
    envelope->control_bytes = 0;
    if (envelope->name_bytes > sizeof envelope->name)
        return -EINVAL;
    return user_read(&envelope->name, at, envelope->name_bytes);
}

/* With the proxy's descriptors in place of the program's. */
static int read_control(struct envelope *envelope, uint64_t address, size_t bytes)
{
    if (bytes > sizeof envelope->control)
        return -ENOBUFS;
    envelope->control_bytes = bytes;
    int status = user_read(envelope->control, address, bytes);
    struct linux_control head;
    for (size_t at = 0; status == 0 && at + sizeof head <= bytes;
         at += (head.bytes + 7) & ~(size_t)7) {
        memcpy(&head, envelope->control + at, sizeof head);
        if (head.bytes < sizeof head || head.bytes > bytes - at)
            return -EINVAL;
        if (head.level != SOL_SOCKET || head.type != SCM_RIGHTS)
            continue;
        for (size_t i = sizeof head; i + sizeof(int) <= head.bytes; i += sizeof(int)) {
            int number;
            memcpy(&number, envelope->control + at + i, sizeof number);
            struct file *file = table_find(number);
            if (!file)
                return -EBADF;
            file->is_shared = true;
            number = file_number(file);
            memcpy(envelope->control + at + i, &number, sizeof number);
        }
    }
    return status;
}

long call_sendto(const struct call *call)
{
    struct envelope envelope;
    struct vector vector;
    int status = vector_of_one(&vector, call->a[1], call->a[2], WRITING)
                     ?: read_name(&envelope, call->a[4], (uint32_t)call->a[5]);
    return status ?: send_all(call->file, &vector, call->a[4] ? &envelope : NULL, (int)call->a[3]);
}

static long send_message(struct file *file, uint64_t at, int flags)
{
    struct linux_message message;
    struct envelope envelope;
    struct vector vector;
    int status = user_read(&message, at, sizeof message);
    if (status == 0 && message.piece_count > BH_IO_MAX_VECTOR)
        status = -EMSGSIZE;
    if (status == 0)
        status = read_name(&envelope, message.name_at, message.name_bytes);
    if (status == 0)
        status = read_control(&envelope, message.control_at, message.control_bytes);
    if (status == 0)
        status = vector_of_many(&vector, message.pieces_at, message.piece_count, WRITING);
    return status ?: send_all(file, &vector, &envelope, flags);
}

long call_sendmsg(const struct call *call)
{
    return send_message(call->file, call->a[1], (int)call->a[2]);
}

long call_sendmmsg(const struct call *call)
{
    size_t count = least((uint32_t)call->a[2], MOST_MESSAGES), done = 0;
    long result = 0;
    while (result >= 0 && done < count) {
        uint64_t at = call->a[1] + done * sizeof(struct linux_messages_entry);
        result = send_message(call->file, at, (int)call->a[3]);
        uint32_t bytes = (uint32_t)result;
        if (result >= 0)
            result = user_write(at + offsetof(struct linux_messages_entry, bytes), &bytes, 4);
        done += result >= 0;
    }
    return done ? (long)done : result;
}
