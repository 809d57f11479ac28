/* Pointers as the proxy has them. A vector is translated from private memory into its table, and
 * never read back. */
#include "lib/io/io.h"

enum { MOST_NAME_BYTES = 128 }; /* struct sockaddr_storage */

/* Linux's struct user_msghdr, and the struct iovec that follow it in a table. */
struct table {
    uint64_t name, name_bytes, vector, count, control, control_bytes, flags, unused;
    struct {
        uint64_t address, bytes;
    } pieces[];
};

_Static_assert(sizeof(struct table) == BH_IO_TABLE_BYTES(0), "callers make room for it");

static int translate_vector(const struct iovec *vector, size_t count, volatile struct table *table,
                            struct io_holds *holds, int64_t *most)
{
    *most = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t address;
        int status = io_hold(holds, vector[i].iov_base, vector[i].iov_len, &address);
        if (status < 0)
            return status;
        table->pieces[i].address = address;
        table->pieces[i].bytes = vector[i].iov_len;
        *most += (int64_t)vector[i].iov_len;
    }
    return BH_OK;
}

static int translate_message(const struct msghdr *message, volatile struct table *table,
                             uint64_t pieces_address, struct io_holds *holds)
{
    uint64_t name = 0, control = 0;
    size_t name_bytes = message->msg_name ? message->msg_namelen : 0;
    int status = io_hold(holds, message->msg_name, name_bytes, &name);
    if (status == BH_OK)
        status = io_hold(holds, message->msg_control, message->msg_controllen, &control);
    table->name = name;
    table->name_bytes = name_bytes;
    table->vector = pieces_address;
    table->count = (uint64_t)message->msg_iovlen;
    table->control = control;
    table->control_bytes = message->msg_controllen;
    table->flags = 0;
    return status;
}

static int translate_table(const struct bh_io_op *op, struct io_holds *holds, uint64_t *address,
                           int64_t *most)
{
    const struct msghdr *message = op->message;
    size_t count = message ? (size_t)message->msg_iovlen : op->arguments[BH_IO_LEN];
    if (count > BH_IO_MAX_VECTOR || !(op->pointers >> BH_IO_ADDR & 1) ||
        op->bytes[BH_IO_ADDR] < BH_IO_TABLE_BYTES(count) ||
        op->arguments[BH_IO_ADDR] % _Alignof(struct table))
        return BH_E_INVALID;
    struct table *table = (struct table *)(uintptr_t)op->arguments[BH_IO_ADDR];
    int status =
        translate_vector(message ? message->msg_iov : op->vector, count, table, holds, most);
    if (status < 0)
        return status;
    if (message)
        return translate_message(message, table, *address + sizeof *table, holds);
    *address += sizeof *table;
    return BH_OK;
}

int io_translate(const struct bh_io_op *op, struct io_holds *holds,
                 uint64_t arguments[BH_IO_ARGUMENTS], int64_t *most)
{
    *most = op->most;
    for (unsigned i = 0; i < BH_IO_ARGUMENTS; i++) {
        arguments[i] = op->arguments[i];
        if (!(op->pointers >> i & 1))
            continue;
        int status = io_hold(holds, (void *)(uintptr_t)arguments[i], op->bytes[i], &arguments[i]);
        if (status < 0)
            return status;
    }
    return op->vector || op->message ? translate_table(op, holds, &arguments[BH_IO_ADDR], most)
                                     : BH_OK;
}

bool bh_io_received(struct msghdr *message, const void *table)
{
    const volatile struct table *shared = table;
    uint32_t name_bytes = (uint32_t)shared->name_bytes, flags = (uint32_t)shared->flags;
    uint64_t control_bytes = shared->control_bytes;
    if (name_bytes > MOST_NAME_BYTES || control_bytes > message->msg_controllen)
        return false;
    if (name_bytes < message->msg_namelen)
        message->msg_namelen = name_bytes;
    message->msg_controllen = (socklen_t)control_bytes;
    message->msg_flags = (int)flags;
    return true;
}
