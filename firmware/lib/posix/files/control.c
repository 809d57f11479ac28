/* fcntl and ioctl, whose third argument depends on the second. */
#include <fcntl.h>
#include <limits.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/mount.h>

#include "lib/posix/files/buffers.h"
#include "lib/posix/files/calls.h"
#include "lib/posix/files/forward.h"

#define FICLONE _IOW(0x94, 9, int)
#define FS_IOC_GETFLAGS _IOR('f', 1, long)
#define FS_IOC_SETFLAGS _IOW('f', 2, long)

enum { TERMIOS_BYTES = 36 }; /* Linux's, which is shorter than the C library's */

#define FLOCK_BYTES sizeof(struct linux_flock)
#define AN_INT .expect = BH_IO_COUNT, .most = INT_MAX

static long set_flags(const struct call *call)
{
    struct file *file = call->file;
    long result = forward(call->number, SHAPE({FD, INT, INT}), call->a);
    if (result == 0 && file->kind == KIND_SOCKET)
        file->is_nonblocking = call->a[2] & O_NONBLOCK;
    if (result == 0 && call->a[2] & O_DIRECT)
        file->may_buffer = false;
    return result;
}

long call_fcntl(const struct call *call)
{
    int descriptor = (int)call->a[0], command = (int)call->a[1];
    if (table_find(descriptor) != call->file)
        return -EBADF;
    switch (command) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
        if ((unsigned)call->a[2] >= DESCRIPTORS)
            return -EINVAL;
        return table_add(call->file, (unsigned)call->a[2], command == F_DUPFD_CLOEXEC);
    case F_GETFD:
        return *table_closes_on_exec(descriptor) ? FD_CLOEXEC : 0;
    case F_SETFD:
        *table_closes_on_exec(descriptor) = call->a[2] & FD_CLOEXEC;
        return 0;
    case F_SETFL:
        return set_flags(call);
    case F_GETFL:
    case F_GETPIPE_SZ:
    case F_GET_SEALS:
        return forward(call->number, SHAPE({FD, INT}, AN_INT), call->a);
    case F_SETPIPE_SZ:
    case F_ADD_SEALS:
        return forward(call->number, SHAPE({FD, INT, INT}, AN_INT), call->a);
    case F_GETLK:
    case F_OFD_GETLK:
        return forward(call->number, SHAPE({FD, INT, IN_OUT(FLOCK_BYTES)}, .is_true = check_flock),
                       call->a);
    case F_SETLK:
    case F_SETLKW:
    case F_OFD_SETLK:
    case F_OFD_SETLKW:
        return forward(call->number, SHAPE({FD, INT, IN(FLOCK_BYTES)}, .patience = BLOCKING),
                       call->a);
    default:
        posix_unsupported("a command of fcntl");
        return -EINVAL;
    }
}

#define GETS(bytes) SHAPE({FD, INT, OUT(bytes)})
#define GETS_COUNT SHAPE({FD, INT, OUT(sizeof(int))}, .is_true = check_count)
#define SETS(bytes) SHAPE({FD, INT, IN(bytes)}, .patience = BLOCKING)
#define TAKES_INT SHAPE({FD, INT, INT}, .patience = BLOCKING)
#define ASKS_INTERFACE SHAPE({FD, INT, IN_OUT(sizeof(struct ifreq))}, .is_true = check_interface)

static const struct {
    uint32_t command;
    const struct shape *shape;
} commands[] = {
    {TCGETS, GETS(TERMIOS_BYTES)},
    {TCSETS, SETS(TERMIOS_BYTES)},
    {TCSETSW, SETS(TERMIOS_BYTES)},
    {TCSETSF, SETS(TERMIOS_BYTES)},
    {TCFLSH, TAKES_INT},
    {TCSBRK, TAKES_INT},
    {TCXONC, TAKES_INT},
    {TIOCGWINSZ, GETS(sizeof(struct winsize))},
    {TIOCSWINSZ, SETS(sizeof(struct winsize))},
    {TIOCGPGRP, GETS_COUNT},
    {TIOCSPGRP, SETS(sizeof(int))},
    {TIOCGSID, GETS_COUNT},
    {TIOCGPTN, GETS_COUNT},
    {TIOCSPTLCK, SETS(sizeof(int))},
    {TIOCOUTQ, GETS_COUNT},
    {FIONREAD, GETS_COUNT},
    {FIONBIO, SETS(sizeof(int))},
    {FICLONE, SHAPE({FD, INT, FD})},
    {FS_IOC_GETFLAGS, GETS(sizeof(int))},
    {FS_IOC_SETFLAGS, SETS(sizeof(int))},
    {BLKSSZGET, GETS_COUNT},
    {BLKGETSIZE64, GETS(sizeof(uint64_t))},
    {SIOCATMARK, GETS_COUNT},
    {SIOCGIFNAME, ASKS_INTERFACE},
    {SIOCGIFINDEX, ASKS_INTERFACE},
    {SIOCGIFFLAGS, ASKS_INTERFACE},
    {SIOCGIFADDR, ASKS_INTERFACE},
    {SIOCGIFNETMASK, ASKS_INTERFACE},
    {SIOCGIFHWADDR, ASKS_INTERFACE},
    {SIOCGIFMTU, ASKS_INTERFACE},
};

/* For the two commands that also concern what the enclave keeps. */
static long follow_up(struct file *file, uint32_t command, uint64_t address)
{
    int value;
    int status = user_read(&value, address, sizeof value);
    if (status == 0 && command == FIONBIO && file->kind == KIND_SOCKET)
        file->is_nonblocking = value;
    if (status < 0 || command == FIONBIO || !input_bytes(file))
        return status;
    bool is_one_record = file->kind == KIND_SOCKET && file->has_records;
    value = (int)least((is_one_record ? 0 : (size_t)value) + input_bytes(file), INT_MAX);
    return user_write(address, &value, sizeof value);
}

long call_ioctl(const struct call *call)
{
    int descriptor = (int)call->a[0];
    uint32_t command = (uint32_t)call->a[1];
    if (table_find(descriptor) != call->file)
        return -EBADF;
    if (command == FIOCLEX || command == FIONCLEX) {
        *table_closes_on_exec(descriptor) = command == FIOCLEX;
        return 0;
    }
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        if (commands[i].command == command) {
            long result = forward(call->number, commands[i].shape, call->a);
            bool concerns_us = command == FIONREAD || command == FIONBIO;
            return result == 0 && concerns_us ? follow_up(call->file, command, call->a[2]) : result;
        }
    posix_unsupported("a command of ioctl");
    return -ENOTTY;
}
