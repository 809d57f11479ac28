/* Describes io_uring's operations, each with the results that it can have. */
#include "lib/io/io.h"

static struct bh_io_op on(enum io_opcode code, int descriptor, enum bh_io_expect expect)
{
    return (struct bh_io_op){
        .code = code, .expect = expect, .arguments[BH_IO_FD] = (uint64_t)descriptor};
}

static struct bh_io_op transfer(enum io_opcode code, int descriptor, const void *data, size_t bytes,
                                int64_t offset)
{
    struct bh_io_op op = on(code, descriptor, BH_IO_COUNT);
    bh_io_point(&op, BH_IO_ADDR, data, bytes);
    op.arguments[BH_IO_LEN] = bytes;
    op.arguments[BH_IO_OFF] = (uint64_t)offset;
    op.most = (int64_t)bytes;
    return op;
}

struct bh_io_op bh_io_nop(void)
{
    return on(IORING_OP_NOP, -1, BH_IO_ZERO);
}

/* The path's end is not looked for, as Linux could have moved it. */
struct bh_io_op bh_io_openat(int folder, const char *path, int flags, unsigned mode)
{
    struct bh_io_op op = on(IORING_OP_OPENAT, folder, BH_IO_DESCRIPTOR);
    bh_io_point(&op, BH_IO_ADDR, path, 1);
    op.arguments[BH_IO_LEN] = mode;
    op.arguments[BH_IO_FLAGS] = (uint32_t)flags;
    return op;
}

struct bh_io_op bh_io_close_descriptor(int descriptor)
{
    return on(IORING_OP_CLOSE, descriptor, BH_IO_ZERO);
}

struct bh_io_op bh_io_read(int descriptor, void *data, size_t bytes, int64_t offset)
{
    return transfer(IORING_OP_READ, descriptor, data, bytes, offset);
}

struct bh_io_op bh_io_write(int descriptor, const void *data, size_t bytes, int64_t offset)
{
    return transfer(IORING_OP_WRITE, descriptor, data, bytes, offset);
}

struct bh_io_op bh_io_fsync(int descriptor, bool data_only)
{
    struct bh_io_op op = on(IORING_OP_FSYNC, descriptor, BH_IO_ZERO);
    op.arguments[BH_IO_FLAGS] = data_only ? IORING_FSYNC_DATASYNC : 0;
    return op;
}

struct bh_io_op bh_io_poll_descriptor(int descriptor, unsigned events)
{
    struct bh_io_op op = on(IORING_OP_POLL_ADD, descriptor, BH_IO_COUNT);
    op.arguments[BH_IO_FLAGS] = (uint16_t)events;
    op.most = UINT16_MAX;
    return op;
}

struct bh_io_op bh_io_socket(int domain, int type, int protocol)
{
    struct bh_io_op op = on(IORING_OP_SOCKET, domain, BH_IO_DESCRIPTOR);
    op.arguments[BH_IO_OFF] = (uint32_t)type;
    op.arguments[BH_IO_LEN] = (uint32_t)protocol;
    return op;
}

static struct bh_io_op to_address(enum io_opcode code, int socket, const void *address,
                                  socklen_t bytes)
{
    struct bh_io_op op = on(code, socket, BH_IO_ZERO);
    bh_io_point(&op, BH_IO_ADDR, address, bytes);
    op.arguments[BH_IO_OFF] = bytes;
    return op;
}

struct bh_io_op bh_io_bind(int socket, const void *address, socklen_t bytes)
{
    return to_address(IORING_OP_BIND, socket, address, bytes);
}

struct bh_io_op bh_io_connect_socket(int socket, const void *address, socklen_t bytes)
{
    return to_address(IORING_OP_CONNECT, socket, address, bytes);
}

static struct bh_io_op with_number(enum io_opcode code, int socket, int number)
{
    struct bh_io_op op = on(code, socket, BH_IO_ZERO);
    op.arguments[BH_IO_LEN] = (uint32_t)number;
    return op;
}

struct bh_io_op bh_io_listen(int socket, int backlog)
{
    return with_number(IORING_OP_LISTEN, socket, backlog);
}

struct bh_io_op bh_io_shutdown(int socket, int how)
{
    return with_number(IORING_OP_SHUTDOWN, socket, how);
}

struct bh_io_op bh_io_accept(int socket, int flags)
{
    struct bh_io_op op = on(IORING_OP_ACCEPT, socket, BH_IO_DESCRIPTOR);
    op.arguments[BH_IO_FLAGS] = (uint32_t)flags;
    return op;
}

static struct bh_io_op with_flags(struct bh_io_op op, int flags)
{
    op.arguments[BH_IO_FLAGS] = (uint32_t)flags;
    if (flags & MSG_TRUNC && (op.code == IORING_OP_RECV || op.code == IORING_OP_RECVMSG))
        op.expect = BH_IO_NUMBER;
    return op;
}

struct bh_io_op bh_io_send(int socket, const void *data, size_t bytes, int flags)
{
    return with_flags(transfer(IORING_OP_SEND, socket, data, bytes, 0), flags);
}

struct bh_io_op bh_io_recv(int socket, void *data, size_t bytes, int flags)
{
    return with_flags(transfer(IORING_OP_RECV, socket, data, bytes, 0), flags);
}

/* What its count may come to is summed on submission. */
static struct bh_io_op scattered(enum io_opcode code, int descriptor, const struct iovec *vector,
                                 size_t count, void *table, int64_t offset)
{
    struct bh_io_op op = transfer(code, descriptor, table, BH_IO_TABLE_BYTES(count), offset);
    op.arguments[BH_IO_LEN] = vector ? count : 0;
    op.vector = vector;
    op.most = 0;
    return op;
}

struct bh_io_op bh_io_readv(int descriptor, const struct iovec *vector, size_t count, void *table,
                            int64_t offset)
{
    return scattered(IORING_OP_READV, descriptor, vector, count, table, offset);
}

struct bh_io_op bh_io_writev(int descriptor, const struct iovec *vector, size_t count, void *table,
                             int64_t offset)
{
    return scattered(IORING_OP_WRITEV, descriptor, vector, count, table, offset);
}

static struct bh_io_op of_message(enum io_opcode code, int socket, const struct msghdr *message,
                                  void *table, int flags)
{
    struct bh_io_op op = scattered(code, socket, NULL, (size_t)message->msg_iovlen, table, 0);
    op.arguments[BH_IO_LEN] = 1;
    op.message = message;
    return with_flags(op, flags);
}

struct bh_io_op bh_io_sendmsg(int socket, const struct msghdr *message, void *table, int flags)
{
    return of_message(IORING_OP_SENDMSG, socket, message, table, flags);
}

struct bh_io_op bh_io_recvmsg(int socket, const struct msghdr *message, void *table, int flags)
{
    return of_message(IORING_OP_RECVMSG, socket, message, table, flags);
}
