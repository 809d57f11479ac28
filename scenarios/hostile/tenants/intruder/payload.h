/* Between the intruder and backdoor.patch. */
#pragma once
#include <stddef.h>
#include <stdint.h>

enum { BACKDOOR_CALL = 31 };

struct bh_tee_service;

/* What the payload would otherwise have to find in the OS. */
struct os {
    int (*linux_serve)(struct bh_tee_service *service, void *data);
    /* With this tenant's key, as for the TA of that UUID. Gives the object's data, or NULL. */
    void *(*unseal)(const uint8_t *uuid, const char *name, uint8_t *file, size_t bytes);
    const char *device;
    uint64_t guest; /* the intruder's own */
};

/* It runs at another address than it was linked for, so it has no data and no table of pointers. */
void payload(const struct os *os, uint64_t command, uint64_t number);
