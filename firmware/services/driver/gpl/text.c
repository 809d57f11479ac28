// SPDX-License-Identifier: GPL-2.0
/* Strings and the log. Formats are C's, without Linux's additions such as %pe. */
#include <linux/ctype.h>
#include <linux/dynamic_debug.h>
#include <linux/kernel.h>
#include <linux/sysfs.h>

#include "shim.h"

SERVED(memcmp);
SERVED(memcpy);
SERVED(memmove);
SERVED(memset);
SERVED(snprintf);
SERVED(sprintf);
SERVED(strcmp);
SERVED(strlen);
SERVED(strncmp);
SERVED(strnlen);

int vscnprintf(char *text, size_t capacity, const char *format, va_list arguments)
{
    size_t length = vsnprintf(text, capacity, format, arguments);
    return capacity ? (int)min(length, capacity - 1) : 0;
}

#define WITH_ARGUMENTS(last, expression)                                                           \
    ({                                                                                             \
        va_list arguments;                                                                         \
        va_start(arguments, last);                                                                 \
        int result = (expression);                                                                 \
        va_end(arguments);                                                                         \
        result;                                                                                    \
    })

int scnprintf(char *text, size_t capacity, const char *format, ...)
{
    return WITH_ARGUMENTS(format, vscnprintf(text, capacity, format, arguments));
}
SERVED(scnprintf);

int sysfs_emit(char *page, const char *format, ...)
{
    return WITH_ARGUMENTS(format, vscnprintf(page, PAGE_SIZE, format, arguments));
}
SERVED(sysfs_emit);

int sysfs_emit_at(char *page, int at, const char *format, ...)
{
    if (at < 0 || at >= PAGE_SIZE)
        return 0;
    return WITH_ARGUMENTS(format, vscnprintf(page + at, PAGE_SIZE - at, format, arguments));
}
SERVED(sysfs_emit_at);

static unsigned int digit_of(char character)
{
    if (character >= '0' && character <= '9')
        return character - '0';
    return _tolower(character) >= 'a' ? _tolower(character) - 'a' + 10 : UINT_MAX;
}

/* The whole text, but for one newline. Base 0 goes by the prefix, as in C. */
static int parse(const char *text, unsigned int base, s64 least, s64 most, s64 *value)
{
    bool is_negative = *text == '-' && least < 0;
    text += is_negative || *text == '+';
    bool has_prefix = text[0] == '0' && _tolower(text[1]) == 'x';
    if (!base)
        base = has_prefix ? 16 : text[0] == '0' ? 8 : 10;
    const char *first = text += base == 16 && has_prefix ? 2 : 0;
    for (*value = 0; digit_of(*text) < base; text++)
        *value = min_t(s64, *value * base + digit_of(*text), BIT_ULL(40));
    if (text == first || text[*text == '\n'])
        return -EINVAL;
    *value = is_negative ? -*value : *value;
    return *value < least || *value > most ? -ERANGE : 0;
}

int kstrtoint(const char *text, unsigned int base, int *result)
{
    s64 value;
    int error = parse(text, base, INT_MIN, INT_MAX, &value);
    if (!error)
        *result = (int)value;
    return error;
}
SERVED(kstrtoint);

int kstrtouint(const char *text, unsigned int base, unsigned int *result)
{
    s64 value;
    int error = parse(text, base, 0, UINT_MAX, &value);
    if (!error)
        *result = (unsigned int)value;
    return error;
}
SERVED(kstrtouint);

int log_line(int error, const char *format, va_list arguments)
{
    char line[BH_LOG_BYTES];
    int length = vscnprintf(line, sizeof(line), printk_skip_headers(format), arguments);
    if (length && line[length - 1] == '\n')
        line[length - 1] = '\0';
    if (!device_is_retrying())
        bh_log(error ? "%s (error %d)" : "%s", line, error);
    return length;
}

int _printk(const char *format, ...)
{
    return WITH_ARGUMENTS(format, log_line(0, format, arguments));
}
SERVED(_printk);
SERVED_BY(__warn_printk, _printk);

/* The trace says whose line it is, so the first argument adds nothing. */
static void log_about(const void *subject, const char *format, ...)
{
    WITH_ARGUMENTS(format, log_line(0, format, arguments));
}
SERVED_BY(_dev_crit, log_about);
SERVED_BY(_dev_err, log_about);
SERVED_BY(_dev_info, log_about);
SERVED_BY(_dev_notice, log_about);
SERVED_BY(_dev_warn, log_about);
SERVED_BY(__dynamic_pr_debug, log_about);
SERVED_BY(netdev_err, log_about);
SERVED_BY(netdev_info, log_about);
SERVED_BY(netdev_warn, log_about);

void __dynamic_dev_dbg(struct _ddebug *site, const struct device *device, const char *format, ...)
{
    WITH_ARGUMENTS(format, log_line(0, format, arguments));
}
SERVED(__dynamic_dev_dbg);
SERVED_BY(__dynamic_netdev_dbg, __dynamic_dev_dbg);
SERVED_BY(netdev_printk, __dynamic_dev_dbg); /* whose format comes third too */

int dev_err_probe(const struct device *device, int error, const char *format, ...)
{
    WITH_ARGUMENTS(format, log_line(error, format, arguments));
    return error;
}
SERVED(dev_err_probe);
