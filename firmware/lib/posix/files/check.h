/* What Linux's answers must look like before a program may see them.
 *
 * Each function takes a private copy, at any alignment, and says whether an honest Linux could have
 * given it. None has any effect, so they also build for the host. */
#pragma once
#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LAST_ERRNO = 133 };

/* Linux's struct stat on AArch64. */
struct linux_stat {
    uint64_t device, inode;
    uint32_t mode, links, uid, gid;
    uint64_t special, padding;
    int64_t bytes;
    int32_t block_bytes, more_padding;
    int64_t blocks;
    struct linux_time {
        int64_t s, ns;
    } times[3];
    uint32_t unused[2];
};

struct linux_statx {
    uint32_t mask;
    int32_t block_bytes;
    uint64_t attributes;
    uint32_t links, uid, gid;
    uint16_t mode, padding;
    uint64_t inode;
    int64_t bytes, blocks;
    uint64_t attributes_mask;
    struct {
        int64_t s;
        uint32_t ns, padding;
    } times[4];
    uint64_t rest[16];
};

struct linux_statfs {
    int64_t type, block_bytes;
    uint64_t counts[5], id;
    int64_t name_bytes, fragment_bytes, flags, spare[4];
};

struct linux_flock {
    int16_t type, whence;
    int64_t start, bytes;
    int32_t pid;
};

/* The head of a struct cmsghdr. Its data follows, and the next begins at a multiple of 8. */
struct linux_control {
    uint64_t bytes;
    int32_t level, type;
};

enum { ENTRY_LENGTH_AT = 16, ENTRY_TYPE_AT = 18, ENTRY_NAME_AT = 19 }; /* struct linux_dirent64 */

typedef bool check(const void *data, size_t bytes);

check check_stat, check_statx, check_statfs, check_flock;
check check_count;     /* an int that is not negative */
check check_errno;     /* an int that is 0 or an errno */
check check_entries;   /* whole directory records, each with a name that cannot leave the folder */
check check_link;      /* text with no NUL */
check check_folder;    /* a path with its NUL at the end */
check check_names;     /* strings, each with its NUL */
check check_control;   /* whole control messages */
check check_interface; /* a struct ifreq whose name ends */

/* `bytes` is the length that Linux claims, and `copied` how much of it there was room for. */
bool check_address(const void *data, size_t copied, size_t bytes);

/* `answered` has only events that were asked for or need no asking, in exactly `ready` entries. */
bool check_poll(const struct pollfd *asked, const short *answered, size_t count, long ready);
