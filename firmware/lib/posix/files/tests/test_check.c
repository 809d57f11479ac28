/* The host's own Linux gives the honest answers. Each is then damaged at random, and whatever still
 * passes must be safe for the code that a program would run on it. */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)
#include "lib/posix/files/check.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <net/if.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "unit.h"

enum { ROUNDS = 20000, SECOND_NS = 1000000000 };

typedef void use(const uint8_t *data, size_t bytes);

/* The copy is not aligned, and ends where its allocation does, for the sanitizers to watch. */
static void damage(check *is_true, use *rely_on, const void *honest, size_t honest_bytes)
{
    static const uint8_t edges[] = {0, 0, 1, 8, 16, '/', 0x7f, 0x80, 0xff};
    unsigned passed = 0;
    assert_true(is_true(honest, honest_bytes));
    for (unsigned round = 0; round < ROUNDS; round++) {
        size_t bytes = random_below(4) ? honest_bytes : random_below(honest_bytes);
        uint8_t *allocation = malloc(bytes + 1), *data = memcpy(allocation + 1, honest, bytes);
        for (uint64_t left = random_below(4); left && bytes; left--) {
            size_t at = random_below(bytes), run = random_below(3) ? 1 : 1 + random_below(8);
            uint64_t value = random_below(2) ? edges[random_below(sizeof edges)] : random_word();
            memset(data + at, (uint8_t)value, run < bytes - at ? run : bytes - at);
        }
        if (is_true(data, bytes)) {
            rely_on(data, bytes);
            passed++;
        }
        free(allocation);
    }
    assert_in_range(passed, ROUNDS / 20, ROUNDS - ROUNDS / 20);
}

static void assert_file(uint32_t mode, int64_t bytes, int64_t blocks, int64_t block_bytes)
{
    assert_true(S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode) || S_ISCHR(mode) || S_ISBLK(mode) ||
                S_ISFIFO(mode) || S_ISSOCK(mode) || !(mode & S_IFMT));
    assert_true(mode <= UINT16_MAX && bytes >= 0 && blocks >= 0);
    assert_in_range(block_bytes, 1, 1 << 30);
}

static void use_stat(const uint8_t *data, size_t bytes)
{
    struct linux_stat file;
    assert_int_equal(bytes, sizeof file);
    memcpy(&file, data, sizeof file);
    assert_file(file.mode, file.bytes, file.blocks, file.block_bytes);
    for (size_t i = 0; i < 3; i++)
        assert_in_range(file.times[i].ns, 0, SECOND_NS - 1);
}

static void use_statx(const uint8_t *data, size_t bytes)
{
    struct statx file;
    assert_int_equal(bytes, sizeof file);
    memcpy(&file, data, sizeof file);
    assert_file(file.stx_mode, (int64_t)file.stx_size, (int64_t)file.stx_blocks, file.stx_blksize);
    assert_true(file.stx_atime.tv_nsec < SECOND_NS && file.stx_btime.tv_nsec < SECOND_NS &&
                file.stx_ctime.tv_nsec < SECOND_NS && file.stx_mtime.tv_nsec < SECOND_NS);
}

static void use_statfs(const uint8_t *data, size_t bytes)
{
    struct linux_statfs system;
    assert_int_equal(bytes, sizeof system);
    memcpy(&system, data, sizeof system);
    assert_in_range(system.block_bytes, 1, 1 << 30);
    assert_in_range(system.fragment_bytes, 1, 1 << 30);
    assert_in_range(system.name_bytes, 0, 1 << 16);
}

TEST(the_status_of_each_kind_of_file_passes_and_none_that_would_trip_a_program)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    const int files[] = {open("/", O_PATH),
                         open("/dev/null", O_PATH),
                         open("/proc/self/exe", O_PATH),
                         open("/proc/self", O_PATH | O_NOFOLLOW),
                         socket(AF_UNIX, SOCK_STREAM, 0),
                         eventfd(0, 0),
                         ends[0]};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        struct statx file;
        struct linux_statfs system;
        assert_int_equal(statx(files[i], "", AT_EMPTY_PATH, STATX_BASIC_STATS, &file), 0);
        assert_int_equal(syscall(SYS_fstatfs, files[i], &system), 0);
        /* The host's struct stat may be another architecture's. */
        struct linux_stat older = {.mode = file.stx_mode,
                                   .bytes = (int64_t)file.stx_size,
                                   .block_bytes = (int32_t)file.stx_blksize,
                                   .times = {{file.stx_atime.tv_sec, file.stx_atime.tv_nsec}}};
        damage(check_statx, use_statx, &file, sizeof file);
        damage(check_stat, use_stat, &older, sizeof older);
        damage(check_statfs, use_statfs, &system, sizeof system);
    }
}

static void use_entries(const uint8_t *data, size_t bytes)
{
    for (size_t at = 0; at < bytes;) {
        struct dirent64 entry;
        memcpy(&entry, data + at, offsetof(struct dirent64, d_name));
        assert_in_range(entry.d_reclen, offsetof(struct dirent64, d_name) + 2, sizeof entry);
        assert_int_equal(entry.d_reclen % 8, 0);
        memset(entry.d_name, '/', sizeof entry.d_name);
        memcpy(&entry, data + at, entry.d_reclen);
        assert_in_range(strnlen(entry.d_name, sizeof entry.d_name), 1, NAME_MAX);
        assert_null(strchr(entry.d_name, '/'));
        assert_file(DTTOIF(entry.d_type), 0, 0, 1);
        at += entry.d_reclen;
    }
}

TEST(no_listing_leaves_its_buffer_or_its_folder)
{
    uint8_t listing[400];
    long bytes = syscall(SYS_getdents64, open("/proc/self", O_RDONLY), listing, sizeof listing);
    assert_in_range(bytes, 300, sizeof listing);
    damage(check_entries, use_entries, listing, (size_t)bytes);
}

TEST(a_name_in_a_listing_has_from_1_to_255_bytes_and_one_length_of_record)
{
    for (size_t name_bytes = 0; name_bytes < 270; name_bytes++)
        for (uint16_t length = 0; length < 320; length++) {
            uint8_t entry[320] = {[ENTRY_TYPE_AT] = DT_REG};
            size_t needed = ENTRY_NAME_AT + name_bytes + 1;
            memcpy(entry + ENTRY_LENGTH_AT, &length, sizeof length);
            memset(entry + ENTRY_NAME_AT, 'n', name_bytes);
            bool is_snug = length % 8 == 0 && length >= needed && length < needed + 8;
            assert_int_equal(check_entries(entry, length ?: sizeof entry),
                             is_snug && name_bytes >= 1 && name_bytes <= NAME_MAX);
        }
}

static void use_link(const uint8_t *data, size_t bytes)
{
    assert_true(bytes > 0);
    assert_int_equal(strnlen((const char *)data, bytes), bytes);
}

static void use_folder(const uint8_t *data, size_t bytes)
{
    assert_int_equal(strlen((const char *)data) + 1, bytes);
    assert_true(data[0] == '/' || data[0] == '(');
}

static void use_names(const uint8_t *data, size_t bytes)
{
    size_t at = 0;
    while (at < bytes)
        at += strlen((const char *)data + at) + 1;
    assert_int_equal(at, bytes);
}

static void use_interface(const uint8_t *data, size_t bytes)
{
    assert_true(bytes >= IFNAMSIZ && strlen((const char *)data) < IFNAMSIZ);
}

TEST(texts_end_where_their_lengths_say)
{
    char text[PATH_MAX];
    assert_int_equal(chdir("/proc"), 0);
    damage(check_folder, use_folder, text, (size_t)syscall(SYS_getcwd, text, sizeof text));
    damage(check_link, use_link, text, (size_t)readlink("self/cwd", text, sizeof text));
    damage(check_names, use_names, "user.a\0user.b", sizeof "user.a\0user.b");
    damage(check_interface, use_interface, &(struct ifreq){.ifr_name = "fifteen-letters"},
           sizeof(struct ifreq));
}

static void use_control(const uint8_t *data, size_t bytes)
{
    uint8_t *aligned = memcpy(malloc(bytes ?: 1), data, bytes);
    struct msghdr message = {.msg_control = aligned, .msg_controllen = bytes};
    for (struct cmsghdr *head = CMSG_FIRSTHDR(&message); head; head = CMSG_NXTHDR(&message, head)) {
        assert_in_range(head->cmsg_len, CMSG_LEN(0), aligned + bytes - (uint8_t *)head);
        if (head->cmsg_level == SOL_SOCKET && head->cmsg_type == SCM_RIGHTS)
            assert_int_equal(head->cmsg_len % sizeof(int), 0);
    }
    free(aligned);
}

TEST(control_messages_can_be_walked)
{
    int pair[2];
    _Alignas(struct cmsghdr) uint8_t control[128] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = CMSG_SPACE(3 * sizeof(int))};
    *CMSG_FIRSTHDR(&message) = (struct cmsghdr){CMSG_LEN(3 * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    assert_int_equal(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair), 0);
    memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), (int[]){pair[0], pair[0], pair[0]}, 3 * sizeof(int));
    assert_int_equal(setsockopt(pair[1], SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)), 0);
    assert_int_equal(sendmsg(pair[0], &message, 0), 1);
    message.msg_controllen = sizeof control;
    assert_int_equal(recvmsg(pair[1], &message, 0), 1);
    assert_int_equal(message.msg_controllen, 2 * CMSG_SPACE(3 * sizeof(int)));
    damage(check_control, use_control, control, message.msg_controllen);
}

static void use_flock(const uint8_t *data, size_t bytes)
{
    struct flock lock;
    assert_int_equal(bytes, sizeof lock);
    memcpy(&lock, data, sizeof lock);
    if (lock.l_type != F_UNLCK)
        assert_true((lock.l_type == F_RDLCK || lock.l_type == F_WRLCK) &&
                    lock.l_whence == SEEK_SET && lock.l_start >= 0 && lock.l_len >= 0);
}

TEST(a_lock_is_absent_or_has_a_range)
{
    damage(check_flock, use_flock, &(struct flock){F_WRLCK, SEEK_SET, 5, 10, -1},
           sizeof(struct flock));
    assert_true(check_flock(&(struct flock){F_UNLCK, SEEK_END, -5, -1, 0}, sizeof(struct flock)));
}

TEST(counts_and_errors_have_their_ranges)
{
    for (int value = -200; value < 200; value++) {
        assert_int_equal(check_count(&value, sizeof value), value >= 0);
        assert_int_equal(check_errno(&value, sizeof value), value >= 0 && value <= 133);
        assert_false(check_count(&value, sizeof value - 1) || check_errno(&value, 0));
    }
}

TEST(an_address_has_its_familys_length)
{
    for (size_t bytes = 0; bytes < 200; bytes++) {
        size_t copied = bytes < 128 ? bytes : 128;
        bool is_possible = bytes != 1 && bytes <= 128;
        assert_int_equal(check_address(&(sa_family_t){AF_UNIX}, copied, bytes), is_possible);
        assert_int_equal(check_address(&(sa_family_t){AF_INET}, copied, bytes),
                         !bytes || bytes == sizeof(struct sockaddr_in));
        assert_int_equal(check_address(&(sa_family_t){AF_INET6}, copied, bytes),
                         !bytes || bytes == sizeof(struct sockaddr_in6));
    }
}

TEST(a_poll_has_no_event_that_was_not_asked_for_and_an_exact_count)
{
    enum { COUNT = 6, UNASKED = POLLERR | POLLHUP | POLLNVAL };
    int full[2] = {0}, broken[2] = {0};
    assert_true(pipe(full) == 0 && pipe(broken) == 0 && write(full[1], "", 1) == 1);
    assert_int_equal(close(broken[1]), 0);
    const int choices[] = {full[0], full[1], broken[0], broken[1], -1};
    for (unsigned round = 0; round < ROUNDS; round++) {
        struct pollfd asked[COUNT];
        short answered[COUNT];
        for (size_t i = 0; i < COUNT; i++)
            asked[i] = (struct pollfd){choices[random_below(5)], (short)random_below(0x400), 0};
        long ready = poll(asked, COUNT, 0);
        for (size_t i = 0; i < COUNT; i++)
            answered[i] = asked[i].revents;
        assert_true(check_poll(asked, answered, COUNT, ready));
        assert_false(check_poll(asked, answered, COUNT, ready + (round % 2 ? 1 : -1)));

        size_t i = random_below(COUNT);
        short event = (short)(1 << random_below(15));
        ready += !answered[i];
        answered[i] = (short)(answered[i] | event);
        assert_int_equal(check_poll(asked, answered, COUNT, ready),
                         asked[i].fd >= 0 && event & (asked[i].events | UNASKED));
    }
}
