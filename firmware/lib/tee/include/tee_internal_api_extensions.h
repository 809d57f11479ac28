/* Sources that were written for OP-TEE include this. Of what OP-TEE adds to GlobalPlatform's API,
 * there are only these names. */
#pragma once
#include <stdio.h>

#include "tee_internal_api.h"

#define TEE_USER_MEM_HINT_NO_FILL_ZERO 0x80000000

/* The same as TEE_STORAGE_PRIVATE. */
#define TEE_STORAGE_PRIVATE_REE 0x80000000
/* There is no such storage. */
#define TEE_STORAGE_PRIVATE_RPMB 0x80000100
