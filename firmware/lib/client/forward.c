/* The system calls that Linux carries out. It sees a copy of just what each call takes, and what
 * comes back is checked before any of it is copied in. */
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "lib/client/client.h"

enum {
    MOST_ERRNO = 4095,
    MOST_DESCRIPTORS = 1024,
    STAT_BYTES = 128,
    TIMESPEC_BYTES = 16,
    WINSIZE_BYTES = 8,
    SIGSET_BYTES = 8,
    INT_BYTES = 4,
};

/* What an argument is. A plain value is 0, and a pointer to so many bytes has that size added. */
enum {
    SIZE_MASK = 0xff,
    IN = 0x100,
    OUT = 0x200,
    COUNTED = 0x400,    /* the next argument is its size, and the result how much was moved */
    SIZED = 0x800,      /* the argument before is its size */
    PATH = IN | 0x1000, /* up to its zero */
};

enum result { UNLISTED, ZERO, COUNT, DESCRIPTOR, SECOND_ARGUMENT, POSITIVE, NATURAL };

struct call {
    uint8_t result;
    uint8_t count; /* of its arguments. The other registers are none of Linux's business */
    uint16_t arguments[4];
};

/* calls.c lets only some of the requests of ioctl, fcntl and clock_gettime come here. */
static const struct call calls[] = {
    [SYS_read] = {COUNT, 3, {0, OUT | COUNTED}},
    [SYS_write] = {COUNT, 3, {0, IN | COUNTED}},
    [SYS_pread64] = {COUNT, 4, {0, OUT | COUNTED}},
    [SYS_pwrite64] = {COUNT, 4, {0, IN | COUNTED}},
    [SYS_openat] = {DESCRIPTOR, 4, {0, PATH}},
    [SYS_close] = {ZERO, 1, {0}},
    [SYS_dup] = {DESCRIPTOR, 1, {0}},
    [SYS_dup3] = {SECOND_ARGUMENT, 3, {0}},
    [SYS_lseek] = {NATURAL, 3, {0}},
    [SYS_fstat] = {ZERO, 2, {0, OUT + STAT_BYTES}},
    [SYS_newfstatat] = {ZERO, 4, {0, PATH, OUT + STAT_BYTES}},
    [SYS_faccessat] = {ZERO, 3, {0, PATH}},
    [SYS_mkdirat] = {ZERO, 3, {0, PATH}},
    [SYS_unlinkat] = {ZERO, 3, {0, PATH}},
    [SYS_renameat] = {ZERO, 4, {0, PATH, 0, PATH}},
    [SYS_ftruncate] = {ZERO, 2, {0}},
    [SYS_fsync] = {ZERO, 1, {0}},
    [SYS_fcntl] = {NATURAL, 3, {0}},
    [SYS_ioctl] = {ZERO, 3, {0, 0, OUT + WINSIZE_BYTES}},
    [SYS_clock_gettime] = {ZERO, 2, {0, OUT + TIMESPEC_BYTES}},
    [SYS_getpid] = {POSITIVE, 0, {0}},
    [SYS_gettid] = {POSITIVE, 0, {0}},
    [SYS_getppid] = {NATURAL, 0, {0}},
    [SYS_getuid] = {NATURAL, 0, {0}},
    [SYS_geteuid] = {NATURAL, 0, {0}},
    [SYS_getgid] = {NATURAL, 0, {0}},
    [SYS_getegid] = {NATURAL, 0, {0}},
    [SYS_kill] = {ZERO, 2, {0}},
    [SYS_tkill] = {ZERO, 2, {0}},
    [SYS_rt_sigprocmask] = {ZERO, 4, {0, IN + SIGSET_BYTES, OUT + SIGSET_BYTES}},
    [SYS_sched_yield] = {ZERO, 0, {0}},
    [SYS_sched_setscheduler] = {ZERO, 3, {0, 0, IN + INT_BYTES}},
    [SYS_sched_setaffinity] = {ZERO, 3, {0, 0, IN | SIZED}},
    [SYS_getcpu] = {ZERO, 2, {OUT + INT_BYTES, OUT + INT_BYTES}},
};

/* Where a pointer's bytes are in the exchange. Kept here, as Linux can change what it was told. */
struct place {
    size_t offset, bytes;
};

static bool is_open[MOST_DESCRIPTORS] = {true, true, true};

static long path_bytes(const char *path)
{
    for (long bytes = 1; bytes <= PATH_MAX; bytes++) {
        if (!path || !is_own(path + bytes - 1, 1, false))
            return -EFAULT;
        if (!path[bytes - 1])
            return bytes;
    }
    return -ENAMETOOLONG;
}

static long pointed_bytes(unsigned kind, const uint64_t *argument)
{
    if (kind & COUNTED)
        return argument[1] < EXCHANGE_DATA_BYTES ? (long)argument[1] : EXCHANGE_DATA_BYTES;
    if (kind & SIZED)
        return argument[-1] <= BH_PAGE_BYTES ? (long)argument[-1] : -EINVAL;
    return kind == PATH ? path_bytes((const char *)*argument) : kind & SIZE_MASK;
}

/* No call has another pointer beside a counted one, so all fit. */
static long copy_out(const struct call *call, const uint64_t *arguments, struct place *places)
{
    uint32_t pointers = 0;
    size_t used = 0;
    for (unsigned i = 0; i < call->count; i++)
        EXCHANGE->arguments[i] = call->arguments[i] ? 0 : arguments[i];
    for (unsigned i = 0; i < call->count; i++) {
        unsigned kind = call->arguments[i];
        if (!kind || (!arguments[i] && kind & SIZE_MASK))
            continue;
        long bytes = pointed_bytes(kind, &arguments[i]);
        if (bytes < 0)
            return bytes;
        if (!is_own((void *)arguments[i], (size_t)bytes, kind & OUT))
            return -EFAULT;
        if (kind & IN && arguments[i]) /* It may be NULL for no bytes. */
            memcpy(EXCHANGE->data + used, (void *)arguments[i], (size_t)bytes);
        if (kind & COUNTED)
            EXCHANGE->arguments[i + 1] = (uint64_t)bytes;
        places[i] = (struct place){used, (size_t)bytes};
        EXCHANGE->arguments[i] = used;
        pointers |= 1U << i;
        used += ((size_t)bytes + sizeof(uint64_t) - 1) & -sizeof(uint64_t);
    }
    EXCHANGE->pointers = pointers;
    return 0;
}

static long carry_out(long number, enum result kind, uint64_t bound)
{
    EXCHANGE->number = (uint64_t)number;
    EXCHANGE->heeded = heeded_signals();
    int64_t result = ask_again(EXCHANGE_SYSTEM_CALL);
    if (result < 0)
        return result >= -MOST_ERRNO ? result : -EPROTO;
    switch (kind) {
    case COUNT:
        return (uint64_t)result <= bound ? result : -EPROTO;
    case DESCRIPTOR:
    case SECOND_ARGUMENT:
        if (result >= MOST_DESCRIPTORS ||
            (kind == DESCRIPTOR ? is_open[result] : (uint64_t)result != bound))
            return -EPROTO;
        is_open[result] = true;
        return result;
    case POSITIVE:
        return result > 0 && result <= INT_MAX ? result : -EPROTO;
    case NATURAL:
        return number == SYS_lseek || result <= UINT32_MAX ? result : -EPROTO;
    default:
        return result ? -EPROTO : 0;
    }
}

long forward(long number, const uint64_t *arguments)
{
    if ((size_t)number >= sizeof calls / sizeof *calls || calls[number].result == UNLISTED)
        return -ENOSYS;
    const struct call *call = &calls[number];
    struct place places[4] = {0};
    long result = copy_out(call, arguments, places);
    if (result < 0)
        return result;
    if (number == SYS_close && (uint32_t)arguments[0] < MOST_DESCRIPTORS)
        is_open[(uint32_t)arguments[0]] = false;
    uint64_t bound = call->result == SECOND_ARGUMENT ? (uint32_t)arguments[1] : places[1].bytes;
    result = carry_out(number, call->result, bound);
    for (unsigned i = 0; result >= 0 && i < call->count; i++)
        if (call->arguments[i] & OUT && places[i].bytes)
            memcpy((void *)arguments[i], EXCHANGE->data + places[i].offset,
                   call->arguments[i] & COUNTED ? (size_t)result : places[i].bytes);
    return result;
}

/* Moves up to `most` bytes between the parts and the exchange, or else only counts
 * them. Each part is checked as it is used, since an earlier one may have overwritten the list. */
static long walk(const struct iovec *parts, size_t count, size_t most, bool reads, bool moves)
{
    size_t done = 0;
    for (size_t i = 0; i < count && done < most; i++) {
        struct iovec part = parts[i];
        size_t bytes = part.iov_len < most - done ? part.iov_len : most - done;
        if (!is_own(part.iov_base, bytes, reads))
            return -EFAULT;
        if (moves && reads)
            memcpy(part.iov_base, EXCHANGE->data + done, bytes);
        else if (moves)
            memcpy(EXCHANGE->data + done, part.iov_base, bytes);
        done += bytes;
    }
    return (long)done;
}

long forward_vector(long number, const uint64_t *arguments)
{
    const struct iovec *parts = (const struct iovec *)arguments[1];
    size_t count = (uint32_t)arguments[2];
    bool reads = number == SYS_readv;
    if (count > IOV_MAX)
        return -EINVAL;
    if (!is_own(parts, count * sizeof *parts, false))
        return -EFAULT;
    long bytes = walk(parts, count, EXCHANGE_DATA_BYTES, reads, !reads);
    if (bytes < 0)
        return bytes;
    EXCHANGE->arguments[0] = arguments[0];
    EXCHANGE->arguments[1] = 0;
    EXCHANGE->arguments[2] = (uint64_t)bytes;
    EXCHANGE->pointers = 1 << 1;
    long result = carry_out(reads ? SYS_read : SYS_write, COUNT, (uint64_t)bytes);
    return reads && result > 0 ? walk(parts, count, (size_t)result, true, true) : result;
}
