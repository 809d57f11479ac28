#pragma once
#include "../turns.h"

#define TA_UUID TURNS_UUID(3)
#define TA_FLAGS (TA_FLAG_SINGLE_INSTANCE | TA_FLAG_MULTI_SESSION)
#define TA_STACK_SIZE (4 * 1024)
#define TA_DATA_SIZE (4 * 1024)
