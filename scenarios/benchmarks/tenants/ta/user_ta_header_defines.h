#pragma once
#include "protocol.h"

#define TA_UUID                                                                                    \
    {                                                                                              \
        FIRST_TA                                                                                   \
    }
#define TA_FLAGS 0
#define TA_STACK_SIZE 8192
#define TA_DATA_SIZE 32768
