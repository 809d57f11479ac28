/* What the runtime offers to modules. */
#pragma once
#include <stdint.h>

enum export_kind {
    EXPORT_SERVED,     /* a function that runs in the enclave */
    EXPORT_REDIRECTED, /* one that asks Linux */
    EXPORT_DATA,
    EXPORT_CHECKED, /* only its version matters, and no loaded section may refer to it */
};

struct export
{
    const char *name;
    uint64_t address;
    uint32_t crc; /* of its types, in the kernel whose headers the runtime was built with */
    enum export_kind kind;
};
