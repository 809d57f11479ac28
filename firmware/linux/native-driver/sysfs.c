#include "sysfs.h"

#include <bulkhead.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int open_path(int flags, const char *format, va_list parts)
{
    char path[PATH_MAX];
    vsnprintf(path, sizeof path, format, parts);
    return open(path, flags | O_CLOEXEC);
}

bool sysfs_read(char *text, size_t capacity, const char *path, ...)
{
    va_list parts;
    va_start(parts, path);
    int file = open_path(O_RDONLY, path, parts);
    va_end(parts);
    if (file < 0)
        return false;
    ssize_t bytes = read(file, text, capacity - 1);
    close(file);
    if (bytes < 0)
        return false;
    text[bytes && text[bytes - 1] == '\n' ? bytes - 1 : bytes] = '\0';
    return true;
}

bool sysfs_write(const char *text, const char *path, ...)
{
    va_list parts;
    va_start(parts, path);
    int file = open_path(O_WRONLY, path, parts);
    va_end(parts);
    if (file < 0)
        return false;
    ssize_t bytes = write(file, text, strlen(text));
    close(file);
    return bytes >= 0;
}

void give_up(const char *format, ...)
{
    int error = errno;
    char text[BH_LOG_BYTES];
    va_list parts;
    va_start(parts, format);
    vsnprintf(text, sizeof text, format, parts);
    va_end(parts);
    bh_log("%s%s%s", text, error ? ": " : "", error ? strerror(error) : "");
    bh_exit(1);
}
