/* The tests sign this one program under several UUIDs, with several keys. */
#pragma once
#include "probe.h"

#define TA_UUID PROBE_UUID(0)
#define TA_FLAGS 0
#define TA_STACK_SIZE 4096
#define TA_DATA_SIZE 8192
