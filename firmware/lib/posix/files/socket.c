/* Sockets, but for their data. The enclave keeps O_NONBLOCK and the two timeouts as well as Linux,
 * because io_uring heeds none of them. */
#include <fcntl.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include "lib/posix/files/buffers.h"
#include "lib/posix/files/calls.h"
#include "lib/posix/files/forward.h"

enum { SOCKET_TYPE_MASK = 0xf, MOST_OPTION_BYTES = 4000 };

void socket_made(struct file *file, int type)
{
    file->kind = KIND_SOCKET;
    file->is_nonblocking = type & SOCK_NONBLOCK;
    file->has_records = (type & SOCKET_TYPE_MASK) != SOCK_STREAM;
    file->timeout_ns[READING] = file->timeout_ns[WRITING] = 0;
}

/* getsockopt, getsockname or getpeername into private memory. Returns the length that Linux gives,
 * which for an address may be more than `capacity`. */
static long ask_sized(struct file *file, struct bh_io_op op, unsigned argument, void *to,
                      size_t capacity)
{
    struct request *request;
    long result = request_for_data(&request, capacity, capacity, 2 * sizeof(struct iovec));
    if (result < 0)
        return result;
    uint32_t bytes = (uint32_t)capacity;
    volatile uint32_t *shared_bytes = bh_arena_copy(&request->arena, &bytes, sizeof bytes);
    memset(request->data, 0, capacity);
    bh_io_point(&op, argument, request->data, capacity + !capacity);
    bh_io_point(&op, argument + 1, (void *)shared_bytes, sizeof bytes);
    result = request_run(request, &op, file, QUICK);
    bytes = *shared_bytes;
    memcpy(to, request->data, capacity);
    request_drop(request);
    return result < 0 ? result : bytes > capacity ? report_lie("a length") : (long)bytes;
}

static long ask_option(struct file *file, int level, int name, void *to, size_t capacity)
{
    return ask_sized(file,
                     BH_IO_CALL(SYS_getsockopt, BH_IO_ZERO, 0, file_number(file), level, name), 3,
                     to, capacity);
}

int socket_learn(struct file *file)
{
    if (file->kind == KIND_SOCKET)
        return 0;
    if (file->kind != KIND_UNKNOWN && file->kind != KIND_STREAM)
        return -ENOTSOCK;
    int type;
    long flags = ask_option(file, SOL_SOCKET, SO_TYPE, &type, sizeof type);
    if (flags < 0 || (flags = ask(file, SYS_fcntl, BH_IO_NUMBER, F_GETFL, 0)) < 0)
        return (int)flags;
    if (file->kind == KIND_UNKNOWN || file->kind == KIND_STREAM)
        socket_made(file, (type & SOCKET_TYPE_MASK) | (int)(flags & O_NONBLOCK));
    return file->kind == KIND_SOCKET ? 0 : report_lie("a file's kind");
}

uint64_t socket_deadline(const struct file *file, enum direction direction)
{
    uint64_t timeout_ns = file->timeout_ns[direction];
    return *posix_own_deadline() = timeout_ns ? bh_now_ns() + timeout_ns : BH_NEVER;
}

long socket_status(long status, uint64_t deadline_ns)
{
    if (deadline_ns == BH_NEVER)
        return status;
    return status == -ETIME ? -EAGAIN : status == -ERESTARTSYS ? -EINTR : status;
}

long call_socket(const struct call *call)
{
    if (!table_has_room(1))
        return -EMFILE;
    long number =
        forward(call->number, SHAPE({INT, INT, INT}, .expect = BH_IO_DESCRIPTOR), call->a);
    int descriptor = table_adopt(number, KIND_SOCKET, call->a[1] & SOCK_CLOEXEC);
    if (descriptor >= 0)
        socket_made(table_find(descriptor), (int)call->a[1]);
    return descriptor;
}

/* bind and connect. */
long call_with_address(const struct call *call)
{
    uint64_t arguments[6] = {call->a[0], call->a[1], (uint32_t)call->a[2]};
    if (arguments[2] > sizeof(struct sockaddr_storage))
        return -EINVAL;
    return forward(call->number, SHAPE({FD, IN_SIZED}, .patience = BLOCKING), arguments);
}

int socket_store_address(const void *shared, size_t bytes, uint64_t to, uint64_t length_at)
{
    struct sockaddr_storage address;
    size_t copied = least(bytes, sizeof address);
    int32_t room;
    memcpy(&address, shared, copied);
    if (!check_address(&address, copied, bytes))
        return report_lie("an address");
    int status = user_read(&room, length_at, sizeof room);
    if (status < 0 || room < 0)
        return status < 0 ? status : -EINVAL;
    uint32_t length = (uint32_t)bytes;
    return user_write(to, &address, least(bytes, (size_t)room))
               ?: user_write(length_at, &length, sizeof length);
}

static long store_name(struct file *file, long number, uint64_t to, uint64_t length_at)
{
    struct sockaddr_storage address;
    long bytes = ask_sized(file, BH_IO_CALL(number, BH_IO_ZERO, 0, file_number(file)), 1, &address,
                           sizeof address);
    return bytes < 0 ? bytes : socket_store_address(&address, (size_t)bytes, to, length_at);
}

long call_get_name(const struct call *call)
{
    return store_name(call->file, call->number, call->a[1], call->a[2]);
}

long call_getsockopt(const struct call *call)
{
    int level = (int)call->a[1], name = (int)call->a[2];
    uint8_t value[MOST_OPTION_BYTES];
    int32_t room;
    long bytes = user_read(&room, call->a[4], sizeof room);
    if (bytes < 0 || room < 0)
        return bytes < 0 ? bytes : -EINVAL;
    bytes = ask_option(call->file, level, name, value, least((size_t)room, sizeof value));
    if (bytes < 0)
        return bytes;
    if (level == SOL_SOCKET && name == SO_ERROR && room >= (int)sizeof(int) &&
        !check_errno(value, (size_t)bytes))
        return report_lie("a socket's error");
    uint32_t length = (uint32_t)bytes;
    return user_write(call->a[3], value, length) ?: user_write(call->a[4], &length, sizeof length);
}

static uint64_t timeout_ns_of(const struct timeval *time)
{
    if (time->tv_sec < 0)
        return 1;
    if (time->tv_sec > INT32_MAX)
        return 0;
    return (uint64_t)time->tv_sec * BH_SECOND + (uint64_t)time->tv_usec % 1000000 * 1000;
}

long call_setsockopt(const struct call *call)
{
    int name = (int)call->a[1] == SOL_SOCKET ? (int)call->a[2] : 0;
    uint64_t arguments[6] = {call->a[0], call->a[1], call->a[2], call->a[3], (uint32_t)call->a[4]};
    if ((int32_t)arguments[4] < 0)
        return -EINVAL;
    if (name == SO_ATTACH_FILTER || name == SO_ATTACH_BPF || name == SO_ATTACH_REUSEPORT_CBPF ||
        name == SO_ATTACH_REUSEPORT_EBPF) {
        posix_unsupported("socket filters");
        return -ENOPROTOOPT;
    }
    long result = forward(call->number, SHAPE({FD, INT, INT, IN_SIZED}), arguments);
    struct timeval time;
    if (result == 0 && (name == SO_RCVTIMEO || name == SO_SNDTIMEO) &&
        user_read(&time, call->a[3], sizeof time) == 0)
        call->file->timeout_ns[name == SO_RCVTIMEO ? READING : WRITING] = timeout_ns_of(&time);
    return result;
}

struct peer {
    struct sockaddr_storage address;
    uint32_t bytes;
};

static int start_accepting(struct file *file, int flags)
{
    struct request *request;
    int status = request_for_data(&request, sizeof(struct peer), sizeof(struct peer), 0);
    if (status < 0)
        return status;
    struct peer *peer = (struct peer *)request->data;
    struct bh_io_op op =
        BH_IO_CALL(SYS_accept4, BH_IO_DESCRIPTOR, 0, file_number(file), 0, 0, flags);
    peer->bytes = sizeof peer->address;
    bh_io_point(&op, 1, &peer->address, sizeof peer->address);
    bh_io_point(&op, 2, &peer->bytes, sizeof peer->bytes);
    request_submit(request, &op, file);
    input_add(file, request);
    return 0;
}

/* Gives the proxy's descriptor. One accept at a time, and not the ring's multishot one, which would
 * take connections past the backlog, and from every other process that has the socket. One that is
 * given up stays as the file's input, so no connection is lost. */
static long next_connection(struct file *file, int flags, uint64_t deadline_ns, struct peer *peer,
                            bool *is_own)
{
    if (file->input[0] && !file->input[0]->makes_descriptor)
        return -EINVAL;
    int status = input_await_earlier(file, deadline_ns);
    *is_own = status == 0;
    if (*is_own)
        status = start_accepting(file, flags) ?: input_await(file, deadline_ns);
    if (status <= 0)
        return status ?: -EINTR;
    struct request *request = file->input[0];
    long number = request_result(request);
    memcpy(peer, request->data, sizeof *peer);
    request->makes_descriptor = false;
    input_pop(file);
    file->takes++;
    return number;
}

long call_accept(const struct call *call)
{
    struct file *file = call->file;
    int flags = call->number == SYS_accept4 ? (int)call->a[3] : 0;
    if (flags & ~(SOCK_CLOEXEC | SOCK_NONBLOCK))
        return -EINVAL;
    if (!table_has_room(1))
        return -EMFILE;
    struct peer peer;
    bool is_own;
    uint64_t deadline_ns = socket_deadline(file, READING);
    long result = file_take_turn(file, READING, deadline_ns);
    if (result < 0)
        return socket_status(result, deadline_ns);
    result = next_connection(file, flags, deadline_ns, &peer, &is_own);
    file->is_busy[READING] = false;
    if (result < 0)
        return socket_status(result, deadline_ns);
    struct file *connection = file_adopt(result);
    if (!connection)
        return -EIO;
    socket_made(connection, flags | (file->has_records ? SOCK_SEQPACKET : SOCK_STREAM));
    memcpy(connection->timeout_ns, file->timeout_ns, sizeof file->timeout_ns);
    result = is_own ? 0 : ask(connection, SYS_fcntl, BH_IO_ZERO, F_SETFL, flags & SOCK_NONBLOCK);
    if (result == 0 && call->a[1])
        result = socket_store_address(&peer.address, peer.bytes, call->a[1], call->a[2]);
    if (result == 0)
        result = table_add(connection, 0, flags & SOCK_CLOEXEC);
    file_release(connection);
    return result;
}
