/* Debian builds Mbed TLS against glibc's fortified functions, which musl lacks. */
#include "lib/mbedtls/port.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/select.h>

#include "bulkhead.h"

int port_random(void *unused, unsigned char *data, size_t bytes)
{
    (void)unused;
    bh_random(data, bytes);
    return 0;
}

static void check_room(size_t bytes, size_t room)
{
    if (bytes > room)
        __builtin_trap();
}

// NOLINTBEGIN(bugprone-reserved-identifier)
void *__memcpy_chk(void *to, const void *from, size_t bytes, size_t room)
{
    check_room(bytes, room);
    return memcpy(to, from, bytes);
}

void *__memset_chk(void *to, int value, size_t bytes, size_t room)
{
    check_room(bytes, room);
    return memset(to, value, bytes);
}

long __fdelt_chk(long descriptor)
{
    check_room((size_t)descriptor, FD_SETSIZE - 1);
    return descriptor / NFDBITS;
}

int __vsnprintf_chk(char *text, size_t bytes, int level, size_t room, const char *format,
                    va_list arguments)
{
    (void)level;
    check_room(bytes, room);
    return vsnprintf(text, bytes, format, arguments);
}

int __snprintf_chk(char *text, size_t bytes, int level, size_t room, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = __vsnprintf_chk(text, bytes, level, room, format, arguments);
    va_end(arguments);
    return length;
}

/* Only its self-tests print. */
int __printf_chk(int level, const char *format, ...)
{
    (void)level;
    char text[128];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    bh_log("%s", text);
    return length;
}
// NOLINTEND(bugprone-reserved-identifier)
