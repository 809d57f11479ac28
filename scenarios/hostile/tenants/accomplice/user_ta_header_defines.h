#pragma once
#include "../apps.h"

#define TA_UUID APP_UUID(ACCOMPLICE)
#define TA_FLAGS 0
#define TA_STACK_SIZE (4 * 1024)
#define TA_DATA_SIZE (4 * 1024)
