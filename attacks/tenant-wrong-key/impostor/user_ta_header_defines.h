#pragma once
#include "../../../scenarios/hostile/tenants/apps.h"

#define TA_UUID APP_UUID(VAULT)
#define TA_FLAGS 0
#define TA_STACK_SIZE (4 * 1024)
#define TA_DATA_SIZE (4 * 1024)
