/* What the core of a tenant's OS offers to library/, which serves GlobalPlatform's objects,
 * cryptography and storage. All of it runs on the tenant's one thread. */
#pragma once
#include "abi/image.h"
#include "abi/tee_app.h"
#include "abi/tenant.h"
#include "bulkhead.h"

/* GlobalPlatform's, as far as the core gives them. */
#define RESULT_CONFLICT 0xffff0003U
#define RESULT_CANCEL 0xffff0002U
#define RESULT_BAD_FORMAT 0xffff0005U
#define RESULT_BAD_PARAMETERS 0xffff0006U
#define RESULT_NOT_FOUND 0xffff0008U
#define RESULT_NOT_SUPPORTED 0xffff000aU
#define RESULT_NO_MEMORY 0xffff000cU
#define RESULT_BUSY 0xffff000dU
#define RESULT_COMMUNICATION 0xffff000eU
#define RESULT_SECURITY 0xffff000fU
#define RESULT_TIMEOUT 0xffff3001U
#define RESULT_TARGET_DEAD 0xffff3024U

/* It has the tenant's own secret. Not in the zygote. */
#define BIRTH ((const struct bh_tenant_birth *)BH_SETTINGS_START)

/* One instance of a TA. */
struct app;

const uint8_t *app_uuid(const struct app *app);

/* A place for the library's state of it, which is NULL at first. */
void **app_library(struct app *app);

/* The OS's view of a range that the TA itself could use so. Otherwise NULL, and the TA has failed.
 * A range of no bytes is never refused. The TA does not run until its call returns. */
void *app_memory(struct app *app, uint64_t address, uint64_t bytes, bool is_written);

/* A panic: the TA is ended when its call returns. The first reason is logged. */
void app_fail(struct app *app, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Whether the grace after Linux's cancellation is over. If so the TA, if any, has failed. */
bool is_overdue(struct app *app);

/* Zeroed pages of the donation, or NULL. The library makes calloc and free out of them. */
void *pages_take(size_t bytes);
void pages_give(void *memory, size_t bytes);

/* Returns 0 or a negative errno. `data` has `service->bytes` for a draft, or room for as many for a
 * read. After that `bytes` is no more than it was and `name` is terminated, but all is Linux's
 * word. */
int linux_serve(struct bh_tee_service *service, void *data);

/* From library/. */

/* In the zygote, for what every tenant would otherwise work out. There are no keys there. */
void library_prepare(void);

/* For a number from BH_TA_FIRST_LIBRARY_CALL. */
uint64_t library_call(struct app *app, uint64_t number, const uint64_t x[8]);

/* The TA has ended, in whatever way. */
void library_forget(struct app *app);
