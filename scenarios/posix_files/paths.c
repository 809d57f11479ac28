/* Descriptors, files and folders, in the current folder, which starts empty. */
#include <dirent.h>
#include <limits.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <termios.h>

#include "show.h"

static char text[PATH_MAX + 2];

static void describe(const char *path)
{
    struct stat file;
    if (SHOW(lstat(path, &file)) == 0)
        printf("%s: mode %o, %ld bytes, %ld links, owner %d:%d\n", path, file.st_mode,
               (long)file.st_size, (long)file.st_nlink, file.st_uid, file.st_gid);
}

static void descriptors(void)
{
    int file = (int)SHOW(open("a", O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    SHOW(open("a", O_RDWR | O_CREAT | O_EXCL, 0666));
    SHOW(write(file, "0123456789", 10));
    int copy = (int)SHOW(dup(file));
    SHOW(fcntl(file, F_GETFD));
    SHOW(fcntl(copy, F_GETFD));
    SHOW(fcntl(file, F_DUPFD_CLOEXEC, 100));
    SHOW(fcntl(file, F_DUPFD, 1 << 30));
    SHOW(dup2(file, 200));
    SHOW(dup2(200, 200));
    SHOW(dup2(201, 202));
    SHOW(dup3(file, file, 0));
    SHOW(lseek(200, 2, SEEK_SET));
    SHOW_TEXT(read(copy, text, 3), text);
    SHOW(lseek(100, 0, SEEK_CUR));
    SHOW(fcntl(copy, F_SETFL, O_APPEND));
    SHOW(fcntl(file, F_GETFL));
    SHOW(ioctl(copy, FIOCLEX));
    SHOW(fcntl(copy, F_GETFD));
    SHOW(close(file));
    SHOW(close(file));
    SHOW(read(file, text, 1));
    SHOW(read(-1, text, 1));
    SHOW(write(copy, "ab", 2));
    SHOW(open("/proc/self/fd/200", O_RDONLY));
    SHOW_TEXT(read(file, text, 99), text);
    SHOW(open("/proc/self/fd/201", O_RDONLY));
    SHOW(write(file, "x", 1));
    SHOW(syscall(SYS_close_range, 3, ~0U, 0));
    SHOW(fcntl(200, F_GETFD));

    int count = 0;
    while (open("/dev/null", O_RDONLY) >= 0 && count < 2000)
        count++;
    printf("%d more descriptors, then errno %d\n", count, errno);
    SHOW(dup(0));
    SHOW(syscall(SYS_close_range, 3, ~0U, 0));
}

static void contents(void)
{
    int file = MUST(open("a", O_RDWR));
    struct iovec pieces[] = {{"AB", 2}, {NULL, 0}, {"CDE", 3}};
    SHOW(writev(file, pieces, 3));
    SHOW(pwrite(file, "z", 1, 20));
    SHOW(pwritev(file, pieces, 3, 13));
    SHOW(syscall(SYS_pwritev2, file, pieces, 3, 0, 0, 16 /* RWF_APPEND */));
    struct iovec into[] = {{text, 4}, {text + 4, 3}};
    SHOW_TEXT(readv(file, into, 2), text);
    SHOW_TEXT(preadv(file, into, 2, 20), text);
    SHOW_TEXT(pread(file, text, 5, 0), text);
    SHOW(pread(file, text, 5, -1));
    SHOW(read(file, text, 0));
    SHOW(write(file, text, 0));
    SHOW(lseek(file, -1, SEEK_SET));
    SHOW(lseek(file, 5LL << 32, SEEK_SET));
    SHOW(lseek(file, 0, SEEK_SET));
    SHOW(read(file, nowhere, 4));
    SHOW(write(file, nowhere, 4));
    SHOW(syscall(SYS_readv, file, nowhere, 1));
    SHOW(syscall(SYS_readv, file, into, 5000));
    SHOW(syscall(SYS_fstat, file, nowhere));
    SHOW(open(nowhere, O_RDONLY));
    SHOW(ftruncate(file, 8));
    SHOW(fsync(file));
    SHOW(fdatasync(file));
    SHOW(posix_fadvise(file, 0, 0, POSIX_FADV_SEQUENTIAL));

    int other = MUST(open("b", O_RDWR | O_CREAT, 0640));
    off_t offset = 2;
    SHOW(sendfile(other, file, &offset, 3));
    SHOW(offset);
    SHOW(sendfile(other, file, NULL, 100));
    SHOW(syscall(SYS_copy_file_range, file, &offset, other, NULL, 100, 0));
    SHOW(offset);
    SHOW_TEXT(pread(other, text, 99, 0), text);
    SHOW(fallocate(other, 0, 0, 9000));
    SHOW(truncate("b", 100));

    int again = MUST(open("b", O_RDWR));
    struct flock lock = {.l_type = F_WRLCK, .l_start = 5, .l_len = 10};
    SHOW(fcntl(other, F_OFD_SETLK, &lock));
    SHOW(fcntl(again, F_OFD_SETLK, &lock));
    lock.l_len = 0;
    SHOW(fcntl(again, F_OFD_GETLK, &lock));
    SHOW(lock.l_len);
    SHOW(flock(other, LOCK_EX));
    SHOW(flock(again, LOCK_EX | LOCK_NB));
    alarm_in_ms(30);
    SHOW(flock(again, LOCK_EX));
    SHOW(close(other));
    SHOW(flock(again, LOCK_EX | LOCK_NB));

    static char large[700000], back[sizeof large + 5];
    for (size_t i = 0; i < sizeof large; i += 97)
        large[i] = (char)(i / 97);
    int memory = MUST(memfd_create("large", 0));
    SHOW(write(memory, large, sizeof large));
    SHOW(pread(memory, back, sizeof back, 0));
    SHOW(lseek(memory, 1, SEEK_SET));
    SHOW(read(memory, back + 1, sizeof back - 1));
    SHOW(memcmp(large, back, sizeof large));
    int random = MUST(open("/dev/urandom", O_RDONLY));
    SHOW(read(random, back, 1000));
    SHOW(memcmp(large, back, 1000) != 0);
    MUST(syscall(SYS_close_range, 3, ~0U, 0));
}

static void names(void)
{
    SHOW(umask(027));
    SHOW(mkdir("d", 0777));
    SHOW(mkdir("d", 0777));
    int folder = MUST(open("d", O_RDONLY | O_DIRECTORY));
    SHOW(read(folder, text, 1));
    SHOW(linkat(AT_FDCWD, "a", folder, "hard", 0));
    SHOW(symlinkat("../a", folder, "soft"));
    SHOW(mkfifoat(folder, "fifo", 0666));
    SHOW(renameat(AT_FDCWD, "b", folder, "moved"));
    SHOW(syscall(SYS_renameat2, folder, "moved", folder, "hard", 1 /* RENAME_NOREPLACE */));
    SHOW_TEXT(readlink("d/soft", text, 99), text);
    SHOW_TEXT(readlink("d/soft", text, 2), text);
    SHOW(readlink("a", text, 99));
    SHOW(chmod("a", 04511));
    SHOW(lchown("d/soft", 7, 8));
    SHOW(utimensat(folder, "hard", (struct timespec[]){{1, 2}, {3000000000, 4}}, 0));
    struct stat file;
    MUST(stat("a", &file));
    SHOW(file.st_mtim.tv_sec + file.st_atim.tv_nsec);
    SHOW(futimens(folder, NULL));
    uint64_t extended[32];
    SHOW(syscall(SYS_statx, folder, "moved", 0, 0x7ff, extended));
    SHOW(extended[5]);
    describe("a");
    describe("d/soft");
    describe("d/fifo");
    describe("d/none");
    describe("a/b");
    SHOW(openat(999, "a", O_RDONLY));
    SHOW(faccessat(999, "/dev/null", R_OK, 0));
    SHOW(open("d/fifo", O_WRONLY | O_NONBLOCK));
    alarm_in_ms(30);
    SHOW(open("d/fifo", O_RDONLY));
    SHOW(rmdir("d"));
    memset(text, 'x', PATH_MAX);
    SHOW(open(text, O_RDONLY));

    SHOW(setxattr("a", "trusted.colour", "green", 5, 0));
    SHOW(getxattr("a", "trusted.colour", NULL, 0));
    SHOW(getxattr("a", "trusted.colour", text, 2));
    SHOW_TEXT(getxattr("a", "trusted.colour", text, 99), text);
    SHOW_TEXT(listxattr("a", text, 99), text);
    SHOW(removexattr("a", "trusted.colour"));
    SHOW(listxattr("a", NULL, 0));
    struct statfs system;
    SHOW(fstatfs(folder, &system));
    SHOW(system.f_type);

    SHOW(fchdir(folder));
    SHOW(strrchr(getcwd(text, sizeof text), '/')[1]);
    SHOW(syscall(SYS_getcwd, text, 2));
    for (int i = 0; i < 150; i++) {
        snprintf(text, sizeof text, "%0*d", 1 + i * 254 / 149, i);
        MUST(mknod(text, S_IFREG | 0600, 0));
    }
    SHOW(chdir(".."));
    struct dirent **entries;
    uint64_t hash = 0;
    for (long i = SHOW(scandir("d", &entries, NULL, alphasort)); i-- > 0;)
        hash = hash_of(hash + entries[i]->d_type, entries[i]->d_name,
                       (long)strlen(entries[i]->d_name));
    SHOW(hash >> 1);
    SHOW(syscall(SYS_getdents64, folder, text, 8));
    SHOW(unlinkat(folder, "hard", 0));
    MUST(close(folder));
}

static void pipes(void)
{
    int ends[2], waiting;
    SHOW(pipe2(ends, O_NONBLOCK));
    SHOW(ends[1]);
    SHOW(read(ends[0], text, 1));
    static char full[200000];
    SHOW(write(ends[1], full, sizeof full));
    SHOW(write(ends[1], full, 1));
    SHOW(ioctl(ends[0], FIONREAD, &waiting));
    SHOW(waiting);
    SHOW(read(ends[0], full, sizeof full));
    SHOW(lseek(ends[0], 0, SEEK_CUR));
    SHOW(pread(ends[0], text, 1, 0));
    SHOW(isatty(ends[0]));
    SHOW(fcntl(ends[0], F_SETFL, 0));
    alarm_in_ms(30);
    SHOW(read(ends[0], text, 9));
    SHOW(write(ends[1], "later", 5));
    SHOW_TEXT(read(ends[0], text, 9), text);
    SHOW(fcntl(ends[1], F_SETFL, 0));
    alarm_in_ms(200);
    SHOW(write(ends[1], full, sizeof full));
    SHOW(close(ends[0]));
    signals_caught = 0;
    catch_signal(SIGPIPE, 0);
    SHOW(write(ends[1], "x", 1));
    SHOW(signals_caught);
    SHOW(syscall(SYS_pipe2, nowhere, 0));

    uint64_t value;
    int event = (int)SHOW(eventfd(2, EFD_NONBLOCK));
    SHOW(eventfd_write(event, 3));
    SHOW(eventfd_read(event, &value));
    SHOW(value);
    SHOW(eventfd_read(event, &value));

    struct termios settings;
    struct winsize size;
    SHOW(tcgetattr(open("/dev/serial/shell", O_RDONLY | O_NOCTTY), &settings));
    SHOW(settings.c_lflag);
    SHOW(ioctl(event, TIOCGWINSZ, &size));
}

int main(void)
{
    catch_signal(SIGALRM, 0);
    descriptors();
    contents();
    names();
    pipes();
    SHOW(getuid() + getegid());
    SHOW(getgroups(0, NULL));
    SHOW(setuid(getuid()));
    puts("done");
    return 0;
}
