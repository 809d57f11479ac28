/* `calls SAMPLE_MS ROW...`: the latency rows through the C library. One binary is both the process
 * and the enclave, and knows nothing of Bulkhead. */
#include "latency.h"

static pid_t parent;

static bool timed_null(void)
{
    return getppid() == parent;
}

static int timed_open(const char *path, int flags)
{
    return open(path, flags, FILE_MODE);
}

static int timed_close(int file)
{
    return close(file);
}

static long timed_read(int file, void *data, size_t bytes)
{
    return read(file, data, bytes);
}

static long timed_write(int file, const void *data, size_t bytes)
{
    return write(file, data, bytes);
}

static long timed_stat_size(const char *path)
{
    struct stat about;
    return stat(path, &about) < 0 ? -1 : about.st_size;
}

static long timed_fstat_size(int file)
{
    struct stat about;
    return fstat(file, &about) < 0 ? -1 : about.st_size;
}

static int timed_unlink(const char *path)
{
    return unlink(path);
}

int main(int count, char *words[])
{
    parent = getppid();
    return parent < 0 || count < 2 ? EXIT_FAILURE
                                   : time_rows(sample_ms_from(words[1]), count - 2, words + 2);
}
