/* The victim that is an ordinary static program, and knows nothing of enclaves. It lists a folder
 * and uses a file until each kind of call has gone wrong often enough, which without lies is never.
 * Its exit status, which the kernel records, has a bit for each kind that gave it a result that
 * POSIX rules out. A failure with a real errno is not one. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum kind { LISTING, STATUS, OPENING, WRITING, READING, KINDS };
enum { ENOUGH = 12, RECORD_BYTES = 32, MOST_ENTRIES = 3, PAUSE_US = 20000 };

static const char folder_path[] = "/shelf", file_path[] = "/shelf/book";
static unsigned mishaps[KINDS];
static int impossible;

static bool weigh(enum kind kind, bool failed, bool is_possible)
{
    if (failed ? errno < 1 || errno > EHWPOISON : !is_possible)
        impossible |= 1 << kind;
    mishaps[kind] += failed || !is_possible;
    return !failed && is_possible;
}

static bool is_sound(const struct dirent *entry)
{
    size_t name_bytes = strnlen(entry->d_name, sizeof entry->d_name);
    return name_bytes && !memchr(entry->d_name, '/', name_bytes) && entry->d_reclen > name_bytes &&
           entry->d_reclen <= sizeof *entry;
}

static void list(DIR *folder)
{
    rewinddir(folder);
    for (unsigned count = 1;; count++) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry && !errno)
            return;
        if (!weigh(LISTING, !entry, entry && count <= MOST_ENTRIES && is_sound(entry)))
            return;
    }
}

static void use(int file)
{
    static char record[RECORD_BYTES];
    struct stat status = {0};
    bool failed = fstat(file, &status) < 0;
    weigh(STATUS, failed, status.st_size >= 0 && status.st_blksize > 0);

    int again = open(file_path, O_RDONLY);
    if (weigh(OPENING, again == -1, again >= 0 && again < 1024))
        close(again);
    ssize_t bytes = pwrite(file, record, sizeof record, 0);
    weigh(WRITING, bytes == -1, bytes >= 0 && bytes <= RECORD_BYTES);
    bytes = pread(file, record, sizeof record, 0);
    weigh(READING, bytes == -1, bytes >= 0 && bytes <= RECORD_BYTES);
}

static bool has_had_enough(void)
{
    for (enum kind kind = 0; kind < KINDS; kind++)
        if (mishaps[kind] < ENOUGH)
            return false;
    return true;
}

int main(void)
{
    mkdir(folder_path, 0700);
    int file = open(file_path, O_RDWR | O_CREAT, 0600);
    DIR *folder = opendir(folder_path);
    if (file < 0 || !folder)
        return 1 << KINDS;
    while (!has_had_enough() && !impossible) {
        list(folder);
        use(file);
        usleep(PAUSE_US);
    }
    return impossible;
}
