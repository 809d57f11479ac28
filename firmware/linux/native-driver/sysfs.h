/* Small files of text. A path is a format, and each function is false with errno set if it fails.
 */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#define PATH_FORMAT(place) __attribute__((format(printf, place, (place) + 1)))

/* Without its last newline. */
bool sysfs_read(char *text, size_t capacity, const char *path, ...) PATH_FORMAT(3);
bool sysfs_write(const char *text, const char *path, ...) PATH_FORMAT(2);

/* Logs what failed, with errno's words if it is set, and ends the process. */
_Noreturn void give_up(const char *format, ...) PATH_FORMAT(1);
