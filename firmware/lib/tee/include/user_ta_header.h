/* What a TA's user_ta_header_defines.h may name. */
#pragma once
#include "tee_api_types.h"

#define TA_FLAG_SINGLE_INSTANCE (1 << 2)
#define TA_FLAG_MULTI_SESSION (1 << 3)
#define TA_FLAG_INSTANCE_KEEP_ALIVE (1 << 4)
/* Older sources give these, which mean nothing. */
#define TA_FLAG_USER_MODE 0
#define TA_FLAG_EXEC_DDR 0

/* What `value` points to. A binary block is a string in Base64. */
enum user_ta_prop_type {
    USER_TA_PROP_TYPE_BOOL,
    USER_TA_PROP_TYPE_U32,
    USER_TA_PROP_TYPE_UUID,
    USER_TA_PROP_TYPE_IDENTITY,
    USER_TA_PROP_TYPE_STRING,
    USER_TA_PROP_TYPE_BINARY_BLOCK,
    USER_TA_PROP_TYPE_U64,
};

struct user_ta_property {
    const char *name;
    enum user_ta_prop_type type;
    const void *value;
};
