#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "lib/api/backend.h"

bool pad_name(char padded[BH_NAME_BYTES], const char *name)
{
    size_t length = strnlen(name, BH_NAME_BYTES);
    memset(padded, 0, BH_NAME_BYTES);
    memcpy(padded, name, length);
    return length < BH_NAME_BYTES;
}

void bh_log(const char *format, ...)
{
    char line[BH_LOG_BYTES + 1];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (length >= 0)
        backend_log(line, strlen(line));
}

const char *bh_status_text(int status)
{
    static const char *const texts[] = {
        [-BH_E_INVALID] = "invalid argument",
        [-BH_E_DENIED] = "the rules forbid it",
        [-BH_E_QUOTA] = "the paying partition is out of memory",
        [-BH_E_LIMIT] = "too many handles, topics, threads or instances",
        [-BH_E_NOT_FOUND] = "no such name",
        [-BH_E_ADDRESS] = "bad address",
        [-BH_E_RATE] = "over the permitted rate",
        [-BH_E_EMPTY] = "nothing to receive",
        [-BH_E_TIMEOUT] = "timed out",
        [-BH_E_BUSY] = "busy",
        [-BH_E_SIZE] = "wrong size",
        [-BH_E_SIGNATURE] = "bad signature",
        [-BH_E_HASH] = "the body is not the one that was signed",
        [-BH_E_FORMAT] = "not an image that can be loaded",
        [-BH_E_FAULT] = "ended by a fault",
        [-BH_E_BUDGET] = "that would give or leave too little budget",
        [-BH_E_NACK] = "no chip acknowledged",
        [-BH_E_STALLED] = "the bus stalled",
        [-BH_E_GONE] = "Linux has left the portal",
    };
    if (status >= 0)
        return "success";
    return status > -(int)(sizeof texts / sizeof *texts) ? texts[-status] : "unknown status";
}
