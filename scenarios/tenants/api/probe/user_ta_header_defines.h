#pragma once

/* A test can give it another UUID, which ends in this byte, and other flags. */
#ifndef PROBE_NUMBER
#define PROBE_NUMBER 1
#endif
#ifndef TA_FLAGS
#define TA_FLAGS 0
#endif

#define TA_UUID                                                                                    \
    {                                                                                              \
        0x70726f62, 0x6521, 0x4a5b,                                                                \
        {                                                                                          \
            0x8c, 0x6d, 0x7e, 0x8f, 0x90, 0xa1, 0xb2, PROBE_NUMBER                                 \
        }                                                                                          \
    }
#define TA_STACK_SIZE 4096
#define TA_DATA_SIZE 32768
#define TA_VERSION "2.5"
#define TA_DESCRIPTION "Calls what it is told to"
#define TA_CURRENT_TA_EXT_PROPERTIES                                                               \
    {"probe.block", USER_TA_PROP_TYPE_BINARY_BLOCK, "AAH+/2Jsb2NrIQ=="},                           \
    {                                                                                              \
        "probe.wide", USER_TA_PROP_TYPE_U64, &(const uint64_t)                                     \
        {                                                                                          \
            0x123456789abcdef0                                                                     \
        }                                                                                          \
    }
