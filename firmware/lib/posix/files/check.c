#include "lib/posix/files/check.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <net/if.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum {
    NS_PER_S = 1000000000,
    MOST_BLOCK_BYTES = 1 << 30, /* programs allocate a block, and divide by it */
    MOST_NAME_BYTES = 1 << 16,
};

_Static_assert(sizeof(struct linux_stat) == 128 && sizeof(struct linux_statx) == 256, "");
_Static_assert(sizeof(struct linux_statfs) == 120 && sizeof(struct linux_flock) == 32, "");

/* An eventfd and its kin have no type. */
static bool is_type(unsigned type)
{
    return type == DT_UNKNOWN || type == DT_FIFO || type == DT_CHR || type == DT_DIR ||
           type == DT_BLK || type == DT_REG || type == DT_LNK || type == DT_SOCK;
}

static bool is_file(uint32_t mode, int64_t bytes, int64_t blocks, int64_t block_bytes)
{
    return is_type(mode >> 12) && bytes >= 0 && blocks >= 0 && block_bytes > 0 &&
           block_bytes <= MOST_BLOCK_BYTES;
}

static bool take(void *to, size_t wanted, const void *data, size_t bytes)
{
    if (bytes == wanted)
        memcpy(to, data, wanted);
    return bytes == wanted;
}

bool check_stat(const void *data, size_t bytes)
{
    struct linux_stat file;
    if (!take(&file, sizeof file, data, bytes))
        return false;
    for (size_t i = 0; i < 3; i++)
        if (file.times[i].ns < 0 || file.times[i].ns >= NS_PER_S)
            return false;
    return is_file(file.mode, file.bytes, file.blocks, file.block_bytes);
}

bool check_statx(const void *data, size_t bytes)
{
    struct linux_statx file;
    if (!take(&file, sizeof file, data, bytes))
        return false;
    for (size_t i = 0; i < 4; i++)
        if (file.times[i].ns >= NS_PER_S)
            return false;
    return is_file(file.mode, file.bytes, file.blocks, file.block_bytes);
}

bool check_statfs(const void *data, size_t bytes)
{
    struct linux_statfs system;
    return take(&system, sizeof system, data, bytes) && system.block_bytes > 0 &&
           system.block_bytes <= MOST_BLOCK_BYTES && system.fragment_bytes > 0 &&
           system.fragment_bytes <= MOST_BLOCK_BYTES && system.name_bytes >= 0 &&
           system.name_bytes <= MOST_NAME_BYTES;
}

bool check_flock(const void *data, size_t bytes)
{
    struct linux_flock lock;
    if (!take(&lock, sizeof lock, data, bytes))
        return false;
    bool is_held = lock.type == F_RDLCK || lock.type == F_WRLCK;
    return lock.type == F_UNLCK ||
           (is_held && lock.whence == SEEK_SET && lock.start >= 0 && lock.bytes >= 0);
}

bool check_count(const void *data, size_t bytes)
{
    int32_t count;
    return take(&count, sizeof count, data, bytes) && count >= 0;
}

bool check_errno(const void *data, size_t bytes)
{
    uint32_t error;
    return take(&error, sizeof error, data, bytes) && error <= LAST_ERRNO;
}

bool check_entries(const void *data, size_t bytes)
{
    for (const char *entry = data; bytes;) {
        uint16_t length;
        if (bytes <= ENTRY_NAME_AT)
            return false;
        memcpy(&length, entry + ENTRY_LENGTH_AT, sizeof length);
        if (length <= ENTRY_NAME_AT || length > bytes)
            return false;
        /* glibc's readdir_r and scandir copy a record by its length, so it is exactly Linux's. */
        const char *name = entry + ENTRY_NAME_AT;
        size_t name_bytes = strnlen(name, length - ENTRY_NAME_AT);
        if (!name_bytes || name_bytes > NAME_MAX || memchr(name, '/', name_bytes) ||
            length != ((ENTRY_NAME_AT + name_bytes + 8) & ~(size_t)7) ||
            !is_type((uint8_t)entry[ENTRY_TYPE_AT]))
            return false;
        entry += length;
        bytes -= length;
    }
    return true;
}

bool check_link(const void *data, size_t bytes)
{
    return bytes && !memchr(data, 0, bytes);
}

bool check_folder(const void *data, size_t bytes)
{
    const char *path = data;
    /* One outside the process's root begins "(unreachable)". */
    return bytes > 1 && strnlen(path, bytes) == bytes - 1 && (path[0] == '/' || path[0] == '(');
}

bool check_names(const void *data, size_t bytes)
{
    return !bytes || !((const char *)data)[bytes - 1];
}

bool check_control(const void *data, size_t bytes)
{
    for (size_t at = 0; at < bytes;) {
        struct linux_control head;
        if (bytes - at < sizeof head)
            return false;
        memcpy(&head, (const char *)data + at, sizeof head);
        if (head.bytes < sizeof head || head.bytes > bytes - at)
            return false;
        if (head.level == SOL_SOCKET && head.type == SCM_RIGHTS && head.bytes % sizeof(int))
            return false;
        at += (head.bytes + 7) & ~(size_t)7;
    }
    return true;
}

bool check_interface(const void *data, size_t bytes)
{
    return bytes >= IFNAMSIZ && memchr(data, 0, IFNAMSIZ);
}

bool check_address(const void *data, size_t copied, size_t bytes)
{
    sa_family_t family;
    if (bytes > sizeof(struct sockaddr_storage) || bytes == 1)
        return false;
    if (copied < sizeof family)
        return true;
    memcpy(&family, data, sizeof family);
    return family == AF_INET    ? bytes == sizeof(struct sockaddr_in)
           : family == AF_INET6 ? bytes == sizeof(struct sockaddr_in6)
                                : true;
}

bool check_poll(const struct pollfd *asked, const short *answered, size_t count, long ready)
{
    for (size_t i = 0; i < count; i++) {
        int allowed = asked[i].fd < 0 ? 0 : asked[i].events | POLLERR | POLLHUP | POLLNVAL;
        if (answered[i] & ~allowed)
            return false;
        ready -= answered[i] != 0;
    }
    return ready == 0;
}
