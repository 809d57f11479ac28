/* What the parts of the core share. */
#pragma once
#include "abi/image.h"
#include "abi/upcall.h"
#include "lib/enclave/call.h"
#include "machine.h"
#include "os.h"
#include "services/loader/program.h"

enum { ORIGIN_TEE = 3, ORIGIN_TA = 4, LOGIN_TA = (int)0xf0000000 };

/* A run of the donation that a TA has mapped. */
struct region {
    uint64_t address, bytes;
    uint8_t *memory;
    bool is_writable;
};

enum { REGION_STACK, REGION_HEAP, REGION_PARAMETERS, REGION_FIRST_SEGMENT };

struct app {
    _Alignas(MACHINE_ALIGN) struct bh_trap_frame frame;
    uint8_t machine[MACHINE_BYTES - sizeof(struct bh_trap_frame)]; /* run.S has the rest */
    unsigned guest;                                                /* 0: this is vacant */
    struct bh_ta_properties properties;
    uint64_t entry;
    struct region regions[REGION_FIRST_SEGMENT + MAX_SEGMENTS];
    unsigned sessions;
    bool is_busy, has_failed;
    void *library;
};

struct client {
    struct app *app; /* NULL: Linux */
    uint32_t login;
    uint8_t uuid[BH_UUID_BYTES];
};

/* Its memory is the caller's, and is read once and written once. */
struct operation {
    uint32_t command, types, origin;
    struct parameter {
        uint32_t a, b;
        uint8_t *memory; /* NULL: there is none */
        uint64_t bytes;
    } parameters[BH_TEE_PARAMETERS];
};

enum parameter_type { TYPE_INPUT = 1, TYPE_OUTPUT = 2, TYPE_MEMORY = 4 };

static inline unsigned type_of(uint32_t types, unsigned index)
{
    return types >> 4 * index & 0xf;
}

extern struct bh_tee_settings settings;

/* pages.c */
int guest_call(enum bh_call number, uint64_t guest, uint64_t address, uint64_t page,
               unsigned access);
uint64_t page_index(const void *memory);

/* apps.c */
struct app *app_find_single(const uint8_t uuid[BH_UUID_BYTES]);
uint32_t app_load(const uint8_t uuid[BH_UUID_BYTES], struct app **loaded);
void app_unload(struct app *app);
void app_log(const struct app *app, const char *text, int bytes);
bool region_add(struct app *app, struct region *region, const void *data, size_t data_bytes);
void region_drop(struct app *app, struct region *region);
void *app_view(const struct app *app, uint64_t address, uint64_t bytes, bool is_written);

/* enter.c: runs an entry point to its end. The caller looks at `has_failed` afterwards. */
uint32_t app_enter(struct app *app, enum bh_ta_event event, const struct client *client,
                   uint64_t *context, struct operation *operation);

/* calls.c */
uint64_t app_call(struct app *app, uint64_t number, const uint64_t x[8]);

/* sessions.c */
uint32_t session_open(const struct client *client, const uint8_t uuid[BH_UUID_BYTES],
                      struct operation *operation, uint32_t *id);
uint32_t session_invoke(const struct app *client, uint32_t id, struct operation *operation);
uint32_t session_close(const struct app *client, uint32_t id);

/* Closes those that could not be closed when their clients left. No TA may be running. */
void sessions_sweep(void);

/* mailbox.c */
_Noreturn void mailbox_serve(void);
bool linux_has_cancelled(void);

/* cancel.c */
void cancel_reset(void);
bool is_cancelled(void);

/* From which a TA's call to another counts as cancelled. */
extern uint64_t timeout_ns;

uint64_t deadline_after(uint32_t time_ms);

/* Until news on the handle, if it is not negative, or the deadline, or an interruption. */
void nap(int handle, uint64_t deadline_ns);

/* device.c */
uint32_t device_call(struct app *app, enum bh_ta_call number, const uint64_t x[8]);
void device_forget(const struct app *app);
