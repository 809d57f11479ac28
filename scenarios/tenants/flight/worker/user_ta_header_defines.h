#pragma once
#include "../worker.h"

#define TA_UUID WORKER_UUID
#define TA_FLAGS 0
#define TA_STACK_SIZE (4 * 1024)
#define TA_DATA_SIZE (4 * 1024)
