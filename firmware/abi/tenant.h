/* Tenants: copies of one unprivileged OS, each made at run time for one developer.
 *
 * The rules name a program as the zygote. It starts at boot, and freezes. Each tenant shares its
 * code and constants, and lives on a grant of its partition's budget and secure RAM. Its data lies
 * in pages that Linux donates out of the window, which is the end of Linux's memory. No other call
 * takes an address in the window, so a donated page is never also a share, a ring or a portal.
 *
 * A tenant has one thread, and address spaces for guests beside its own, which is number 0. To run
 * a guest it puts the guest's number in the `syndrome` of its handler's frame, and resumes
 * (abi/upcall.h). The guest can make no call. Its `svc #0`, its fault, and BH_CALL_TENANT_INTERRUPT
 * each come back as an upcall in the tenant's own space. */
#pragma once
#include <stdint.h>

#include "abi/rules.h"

enum {
    BH_MAX_TENANTS = 31, /* with the zygote, all the enclaves of a partition */
    BH_TENANT_GUESTS = 8,
    BH_WINDOW_ALIGN_PAGES = 512,
    BH_MAX_WINDOW_PAGES = 32768,
    BH_MAX_DONATED_PAGES = 8192, /* to one tenant */
    BH_FENCE_STEP_PAGES = 32,
    BH_WIPE_STEP_PAGES = 3,
    BH_TRUSTED_BAUD = 115200, /* of the trusted device, for a tenant that has set no other */
};

struct bh_tenant_request {
    uint8_t key[BH_KEY_BYTES]; /* the developer's. No two tenants have the same */
    uint64_t address;
    uint64_t pages;
};

/* What the kernel tells the loader. The loader puts a key of the tenant's own in the device key's
 * place, and leaves the rest for the tenant, at BH_SETTINGS_START. */
struct bh_tenant_birth {
    uint8_t secret[BH_KEY_BYTES]; /* the same at each load for this developer, on this device */
    uint8_t key[BH_KEY_BYTES];
    uint32_t number;
    uint32_t pages;
    uint32_t used_pages; /* the first of those, which hold its copy of the zygote's data */
};
