/* The calls that need nothing but forwarding. */
#include <sys/syscall.h>

#include "lib/posix/files/forward.h"

#define UP_TO(limit) .expect = BH_IO_COUNT, .most = (limit)
#define STAT OUT(sizeof(struct linux_stat))
#define STATX OUT(sizeof(struct linux_statx))
#define STATFS OUT(sizeof(struct linux_statfs))

enum { MOST_ATTRIBUTE_BYTES = 1 << 16, MOST_PID = 1 << 22, LOWEST_NICE = 40 };

static const struct shape *const shapes[] = {
    /* Status */
    [SYS_fstat] = SHAPE({FD, STAT}, .is_true = check_stat),
    [SYS_newfstatat] = SHAPE({FOLDER, PATH, STAT, INT}, .is_true = check_stat),
    [SYS_statx] = SHAPE({FOLDER, PATH, INT, INT, STATX}, .is_true = check_statx),
    [SYS_statfs] = SHAPE({PATH, STATFS}, .is_true = check_statfs),
    [SYS_fstatfs] = SHAPE({FD, STATFS}, .is_true = check_statfs),
    [SYS_faccessat] = SHAPE({FOLDER, PATH, INT}),
    [SYS_faccessat2] = SHAPE({FOLDER, PATH, INT, INT}),
    [SYS_fchmod] = SHAPE({FD, INT}),
    [SYS_fchmodat] = SHAPE({FOLDER, PATH, INT}),
    [SYS_fchown] = SHAPE({FD, INT, INT}),
    [SYS_fchownat] = SHAPE({FOLDER, PATH, INT, INT, INT}),
    [SYS_utimensat] = SHAPE({FOLDER, PATH, IN(2 * sizeof(struct linux_time)), INT}),

    /* Names */
    [SYS_getcwd] = SHAPE({OUT_SIZED}, UP_TO(0), .is_true = check_folder),
    [SYS_getdents64] = SHAPE({FD, OUT_SIZED}, UP_TO(0), .is_true = check_entries),
    [SYS_readlinkat] = SHAPE({FOLDER, PATH, OUT_SIZED}, UP_TO(0), .is_true = check_link),
    [SYS_mkdirat] = SHAPE({FOLDER, PATH, INT}),
    [SYS_mknodat] = SHAPE({FOLDER, PATH, INT, INT}),
    [SYS_unlinkat] = SHAPE({FOLDER, PATH, INT}),
    [SYS_symlinkat] = SHAPE({TEXT, FOLDER, PATH}),
    [SYS_linkat] = SHAPE({FOLDER, PATH, FOLDER, PATH, INT}),
    [SYS_renameat] = SHAPE({FOLDER, PATH, FOLDER, PATH}),
    [SYS_renameat2] = SHAPE({FOLDER, PATH, FOLDER, PATH, INT}),

    /* Extended attributes */
    [SYS_setxattr] = SHAPE({PATH, TEXT, IN_SIZED, INT}),
    [SYS_lsetxattr] = SHAPE({PATH, TEXT, IN_SIZED, INT}),
    [SYS_fsetxattr] = SHAPE({FD, TEXT, IN_SIZED, INT}),
    [SYS_getxattr] = SHAPE({PATH, TEXT, OUT_SIZED}, UP_TO(MOST_ATTRIBUTE_BYTES)),
    [SYS_lgetxattr] = SHAPE({PATH, TEXT, OUT_SIZED}, UP_TO(MOST_ATTRIBUTE_BYTES)),
    [SYS_fgetxattr] = SHAPE({FD, TEXT, OUT_SIZED}, UP_TO(MOST_ATTRIBUTE_BYTES)),
    [SYS_listxattr] = SHAPE({PATH, OUT_SIZED}, UP_TO(MOST_ATTRIBUTE_BYTES), .is_true = check_names),
    [SYS_llistxattr] =
        SHAPE({PATH, OUT_SIZED}, UP_TO(MOST_ATTRIBUTE_BYTES), .is_true = check_names),
    [SYS_flistxattr] = SHAPE({FD, OUT_SIZED}, UP_TO(MOST_ATTRIBUTE_BYTES), .is_true = check_names),
    [SYS_removexattr] = SHAPE({PATH, TEXT}),
    [SYS_lremovexattr] = SHAPE({PATH, TEXT}),
    [SYS_fremovexattr] = SHAPE({FD, TEXT}),

    /* Contents */
    [SYS_lseek] = SHAPE({FD, LONG, INT}, .expect = BH_IO_NUMBER),
    [SYS_truncate] = SHAPE({PATH, LONG}),
    [SYS_ftruncate] = SHAPE({FD, LONG}),
    [SYS_fallocate] = SHAPE({FD, INT, LONG, LONG}),
    [SYS_fadvise64] = SHAPE({FD, LONG, LONG, INT}),
    [SYS_readahead] = SHAPE({FD, LONG, LONG}),
    [SYS_flock] = SHAPE({FD, INT}, .patience = BLOCKING),
    [SYS_sync] = SHAPE({{0}}),
    [SYS_syncfs] = SHAPE({FD}),
    [SYS_sync_file_range] = SHAPE({FD, LONG, LONG, INT}),

    /* Sockets */
    [SYS_listen] = SHAPE({FD, INT}),
    [SYS_shutdown] = SHAPE({FD, INT}),

    /* The proxy's process */
    [SYS_umask] = SHAPE({INT}, UP_TO(0777)),
    [SYS_getuid] = SHAPE({{0}}, UP_TO(UINT32_MAX)),
    [SYS_geteuid] = SHAPE({{0}}, UP_TO(UINT32_MAX)),
    [SYS_getgid] = SHAPE({{0}}, UP_TO(UINT32_MAX)),
    [SYS_getegid] = SHAPE({{0}}, UP_TO(UINT32_MAX)),
    [SYS_getresuid] = SHAPE({OUT(4), OUT(4), OUT(4)}),
    [SYS_getresgid] = SHAPE({OUT(4), OUT(4), OUT(4)}),
    [SYS_getpgid] = SHAPE({INT}, UP_TO(MOST_PID)),
    [SYS_getsid] = SHAPE({INT}, UP_TO(MOST_PID)),
    [SYS_setpgid] = SHAPE({INT, INT}),
    [SYS_setsid] = SHAPE({{0}}, UP_TO(MOST_PID)),
    [SYS_getpriority] = SHAPE({INT, INT}, UP_TO(LOWEST_NICE)),
    [SYS_setpriority] = SHAPE({INT, INT, INT}),
};

const struct shape *plain_shape(long number)
{
    return (size_t)number < sizeof shapes / sizeof(void *) ? shapes[number] : NULL;
}
