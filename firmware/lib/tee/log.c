/* Messages, and those parts of the C library that would print or end a process. */
#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "abi/calls.h"
#include "runtime.h"

enum { BYTES_A_LINE = 32 };

static void log_line(const char *text)
{
    size_t bytes = strlen(text);
    while (bytes && text[bytes - 1] == '\n')
        bytes--;
    if (bytes)
        CALL(BH_TA_LOG, text, bytes);
}

static int log_format(const char *format, va_list arguments)
{
    char line[BH_LOG_BYTES] = "";
    int length = vsnprintf(line, sizeof line, format, arguments);
    log_line(line);
    return length;
}

void bh_ta_log(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_format(format, arguments);
    va_end(arguments);
}

void bh_ta_log_bytes(const void *data, size_t bytes)
{
    for (size_t start = 0; start < bytes; start += BYTES_A_LINE) {
        char line[2 * BYTES_A_LINE + 1];
        for (size_t at = 0; at < BYTES_A_LINE && start + at < bytes; at++)
            snprintf(line + 2 * at, 3, "%02x", ((const uint8_t *)data)[start + at]);
        log_line(line);
    }
}

REPLACEABLE int vprintf(const char *format, va_list arguments)
{
    return log_format(format, arguments);
}

REPLACEABLE int printf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = log_format(format, arguments);
    va_end(arguments);
    return length;
}

REPLACEABLE int puts(const char *text)
{
    log_line(text);
    return 0;
}

REPLACEABLE int putchar(int character)
{
    log_line((char[]){(char)character, '\0'});
    return (unsigned char)character;
}

REPLACEABLE void abort(void)
{
    bh_ta_fail("it called abort");
}

// NOLINTNEXTLINE(bugprone-reserved-identifier)
REPLACEABLE void __assert_fail(const char *claim, const char *file, int line, const char *function)
{
    (void)file;
    bh_ta_log("%s, line %d: %s does not hold", function, line, claim);
    TEE_Panic(TEE_ERROR_GENERIC);
}
