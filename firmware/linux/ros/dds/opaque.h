/* A keyless DDS type whose samples stay serialized, so that the bridge does its own parsing and can
 * count what it refuses. It offers no XTypes information, and peers match it by its name. */
#pragma once
#include <dds/ddsi/ddsi_serdata.h>

struct opaque {
    struct ddsi_serdata common;
    uint32_t bytes;
    uint8_t data[]; /* from the encapsulation header on, and padded to four bytes */
};

/* NULL without memory. Creating a topic takes it over. */
struct ddsi_sertype *opaque_type(const char *name);

struct ddsi_serdata *opaque_sample(const struct ddsi_sertype *type, const void *data, size_t bytes);
