/* Receiving from a socket. A receive that is given up stays as the file's input, with its address
 * and control messages, for whichever kind of receive comes next. */
#include <string.h>

#include "lib/posix/files/calls.h"
#include "lib/posix/files/message.h"

enum { SCM_PIDFD_TYPE = 4 };

struct receipt {
    struct vector *vector;
    int flags;
    uint64_t name_at, name_length_at;
    uint64_t control_at;
    size_t control_room;
    /* What came of it. */
    size_t control_bytes;
    int message_flags;
    bool is_plain; /* wants no more than data */
};

static int start(struct request **started, struct file *file, const struct receipt *receipt)
{
    size_t control_bytes = least(receipt->control_room, MOST_CONTROL_BYTES);
    /* The sender of a record is always kept, as the call that gets it may be another. */
    bool is_plain = receipt->is_plain && !file->has_records;
    int status = message_request(started, file, receipt->vector->bytes,
                                 is_plain ? 0 : ENVELOPE_BYTES + control_bytes);
    if (status < 0)
        return status;
    struct request *request = *started;
    int flags = receipt->flags & ~MSG_WAITALL;
    flags |= receipt->flags & MSG_PEEK ? receipt->flags & MSG_WAITALL : 0;
    struct iovec piece = {request->data, request->bytes};
    struct bh_io_op op;
    if (is_plain) {
        op = bh_io_recv(file_number(file), request->data, request->bytes, flags);
    } else {
        struct msghdr *message = &request->message;
        *message = (struct msghdr){.msg_namelen = sizeof(struct sockaddr_storage),
                                   .msg_iov = &piece,
                                   .msg_iovlen = 1,
                                   .msg_controllen = (socklen_t)control_bytes};
        message->msg_name = bh_arena_push(&request->arena, message->msg_namelen);
        message->msg_control = control_bytes ? bh_arena_push(&request->arena, control_bytes) : NULL;
        request->table = bh_arena_push(&request->arena, BH_IO_TABLE_BYTES(1));
        op = bh_io_recvmsg(file_number(file), message, request->table, flags);
    }
    request_submit(request, &op, file);
    request->message.msg_iov = NULL;
    return 0;
}

/* Puts the program's numbers in place of the proxy's. */
static int adopt_descriptors(uint8_t *control, size_t bytes, int flags)
{
    struct linux_control head;
    int status = 0;
    for (size_t at = 0; at < bytes; at += (head.bytes + 7) & ~(size_t)7) {
        memcpy(&head, control + at, sizeof head);
        if (head.level != SOL_SOCKET || (head.type != SCM_RIGHTS && head.type != SCM_PIDFD_TYPE))
            continue;
        for (size_t i = sizeof head; i + sizeof(int) <= head.bytes; i += sizeof(int)) {
            int number;
            memcpy(&number, control + at + i, sizeof number);
            int descriptor = number < 0
                                 ? report_lie("a descriptor")
                                 : table_adopt(number, KIND_UNKNOWN, flags & MSG_CMSG_CLOEXEC);
            if (descriptor >= 0)
                table_find(descriptor)->is_shared = true;
            else
                status = descriptor;
            memcpy(control + at + i, &descriptor, sizeof descriptor);
        }
    }
    return status;
}

static int deliver_control(const struct msghdr *message, struct receipt *receipt)
{
    uint8_t control[MOST_CONTROL_BYTES];
    size_t bytes = least(message->msg_controllen, sizeof control);
    if (!bytes)
        return 0;
    memcpy(control, message->msg_control, bytes);
    if (!check_control(control, bytes))
        return report_lie("a control message");
    if (bytes > receipt->control_room) {
        receipt->message_flags |= MSG_CTRUNC;
        return 0;
    }
    receipt->control_bytes = bytes;
    return adopt_descriptors(control, bytes, receipt->flags)
               ?: user_write(receipt->control_at, control, bytes);
}

/* Control messages are delivered once, with the first bytes that are taken. */
static int deliver_envelope(struct request *request, struct receipt *receipt, bool takes)
{
    struct msghdr message = request->message;
    if (!request->table)
        message.msg_namelen = 0;
    else if (!bh_io_received(&message, request->table))
        return report_lie("a message's lengths");
    receipt->message_flags |= message.msg_flags & (MSG_TRUNC | MSG_CTRUNC | MSG_EOR | MSG_OOB |
                                                   MSG_ERRQUEUE | MSG_CMSG_CLOEXEC);
    int status = 0;
    if (receipt->name_at)
        status =
            socket_store_address(request->table ? message.msg_name : request->data,
                                 message.msg_namelen, receipt->name_at, receipt->name_length_at);
    if (status == 0 && request->table && takes && !request->taken)
        status = deliver_control(&message, receipt);
    return status;
}

/* `is_own` unless the request is an earlier call's. Sets whether it is used up. */
static long deliver(struct file *file, struct request *request, struct receipt *receipt,
                    bool is_own, bool *is_spent)
{
    bool takes = is_own || !(receipt->flags & MSG_PEEK);
    long result = request_result(request);
    *is_spent = true;
    if (result < 0)
        return result;
    size_t held = least((size_t)result, request->bytes) - request->taken;
    size_t bytes = least(held, receipt->vector->bytes);
    int status = deliver_envelope(request, receipt, takes)
                     ?: vector_fill(receipt->vector, request->data + request->taken, bytes);
    if (status < 0)
        return status;
    request->taken += takes ? bytes : 0;
    *is_spent = takes && (file->has_records || bytes == held);
    if (file->has_records && bytes < held)
        receipt->message_flags |= MSG_TRUNC;
    return file->has_records && receipt->flags & MSG_TRUNC ? result : (long)bytes;
}

/* A peek, and what comes out of band, is no part of the input. */
static long receive_aside(struct file *file, struct receipt *receipt, uint64_t deadline_ns)
{
    struct request *request;
    bool is_spent;
    long result = start(&request, file, receipt);
    if (result < 0)
        return result;
    result = request_wait(request, BLOCKING, deadline_ns)
                 ?: deliver(file, request, receipt, true, &is_spent);
    request_drop(request);
    return result;
}

static long receive_once(struct file *file, struct receipt *receipt, uint64_t deadline_ns)
{
    if (file->input[0] && file->input[0]->makes_descriptor) /* an accept */
        return -ENOTCONN;
    int status = input_await_earlier(file, deadline_ns);
    bool is_own = status == 0, is_spent;
    if (is_own && receipt->flags & MSG_PEEK)
        return receive_aside(file, receipt, deadline_ns);
    if (is_own) {
        struct request *request;
        if ((status = start(&request, file, receipt)) < 0)
            return status;
        input_add(file, request);
        status = input_await(file, deadline_ns);
    }
    if (status <= 0)
        return status ?: -EINTR;
    long result = deliver(file, file->input[0], receipt, is_own, &is_spent);
    if (is_spent)
        input_pop(file);
    return result;
}

static long receive(struct file *file, struct receipt *receipt)
{
    receipt->flags |= file->is_nonblocking ? MSG_DONTWAIT : 0;
    bool waits = !(receipt->flags & MSG_DONTWAIT);
    uint64_t deadline_ns = waits ? socket_deadline(file, READING) : BH_NEVER;
    if (receipt->flags & (MSG_OOB | MSG_ERRQUEUE)) {
        receipt->flags |= MSG_DONTWAIT;
        return receive_aside(file, receipt, BH_NEVER);
    }
    if (!waits && !file->is_nonblocking && file->is_busy[READING])
        return -EAGAIN;
    long total = 0, result = file_take_turn(file, READING, deadline_ns);
    if (result < 0)
        return socket_status(result, deadline_ns);
    bool wants_all =
        (receipt->flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL && !file->has_records;
    file->takes++;
    do {
        result = receive_once(file, receipt, deadline_ns);
        total += result > 0 ? result : 0;
    } while (result > 0 && wants_all && receipt->vector->bytes && !receipt->control_bytes &&
             posix_may_go_on(deadline_ns, true));
    file->is_busy[READING] = false;
    return total ? total : socket_status(result, deadline_ns);
}

long socket_read(struct file *file, struct vector *vector, int flags)
{
    return receive(file, &(struct receipt){.vector = vector, .flags = flags, .is_plain = true});
}

long call_recvfrom(const struct call *call)
{
    struct vector vector;
    struct receipt receipt = {&vector, (int)call->a[3], .name_at = call->a[4],
                              .name_length_at = call->a[5], .is_plain = !call->a[4]};
    return vector_of_one(&vector, call->a[1], call->a[2], READING) ?: receive(call->file, &receipt);
}

static long receive_message(struct file *file, uint64_t at, int flags)
{
    struct linux_message message;
    struct vector vector;
    long result = user_read(&message, at, sizeof message);
    if (result < 0 || message.piece_count > BH_IO_MAX_VECTOR)
        return result < 0 ? result : -EMSGSIZE;
    struct receipt receipt = {&vector,
                              flags,
                              .name_at = message.name_at,
                              .name_length_at = at + offsetof(struct linux_message, name_bytes),
                              .control_at = message.control_at,
                              .control_room = message.control_at ? message.control_bytes : 0};
    result = vector_of_many(&vector, message.pieces_at, message.piece_count, READING)
                 ?: receive(file, &receipt);
    if (result < 0)
        return result;
    size_t from = offsetof(struct linux_message, control_bytes);
    message.control_bytes = receipt.control_bytes;
    message.flags = receipt.message_flags;
    return user_write(at + from, (uint8_t *)&message + from, sizeof(uint64_t) + sizeof(int32_t))
               ?: result;
}

long call_recvmsg(const struct call *call)
{
    return receive_message(call->file, call->a[1], (int)call->a[2]);
}

/* As on Linux, the timeout is looked at only after each message. */
long call_recvmmsg(const struct call *call)
{
    size_t count = least((uint32_t)call->a[2], MOST_MESSAGES), done = 0;
    int flags = (int)call->a[3] & ~MSG_WAITFORONE;
    uint64_t deadline_ns;
    long result = poll_deadline(call->a[4], &deadline_ns);
    while (result >= 0 && done < count && (!done || bh_now_ns() < deadline_ns)) {
        uint64_t at = call->a[1] + done * sizeof(struct linux_messages_entry);
        result = receive_message(call->file, at, flags);
        uint32_t bytes = (uint32_t)result;
        if (result >= 0)
            result = user_write(at + offsetof(struct linux_messages_entry, bytes), &bytes, 4);
        done += result >= 0;
        flags |= call->a[3] & MSG_WAITFORONE ? MSG_DONTWAIT : 0;
    }
    return done ? (long)done : result;
}
