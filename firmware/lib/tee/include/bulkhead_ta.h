/* The trusted device: a serial line that one TA of one tenant has at a time, and Linux never.
 *
 * A wait ends with TEE_ERROR_TIMEOUT, or with TEE_ERROR_CANCEL whether or not cancellation is
 * masked. Without the device, or once it is lost to another tenant, each call but the first gives
 * TEE_ERROR_ACCESS_CONFLICT. */
#pragma once
#include "tee_api_types.h"

/* TEE_ERROR_NOT_SUPPORTED if the rules name no device, and TEE_ERROR_BUSY if another of this
 * tenant's TAs has it. */
TEE_Result bh_trusted_claim(uint32_t timeout_ms);

/* Waits until what was written has gone. A TA that ends also gives the device up. */
TEE_Result bh_trusted_release(void);

/* Waits for the first byte. `bytes` is the room, and then what was read. */
TEE_Result bh_trusted_read(void *data, size_t *bytes, uint32_t timeout_ms);

TEE_Result bh_trusted_write(const void *data, size_t bytes);

/* Sets the speed unless `baud` is 0, and gives it. It is the tenant's own, and outlasts a claim. */
TEE_Result bh_trusted_speed(uint32_t *baud);
