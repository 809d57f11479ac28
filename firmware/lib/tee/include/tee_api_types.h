/* The types of GlobalPlatform's TEE Internal Core API. A handle is a number, and points nowhere. */
#pragma once
#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tee_api_defines.h"

/* The build defines this for a source that was written to version 1.1. */
#ifdef BH_TEE_API_1_1
typedef uint32_t bh_tee_size;
typedef int32_t bh_tee_offset;
#else
typedef size_t bh_tee_size;
typedef intmax_t bh_tee_offset;
#endif

typedef uint32_t TEE_Result;
typedef uint32_t TEE_ObjectType;

typedef struct bh_tee_session *TEE_TASessionHandle;
typedef struct bh_tee_properties *TEE_PropSetHandle;
typedef struct bh_tee_object *TEE_ObjectHandle;
typedef struct bh_tee_enumerator *TEE_ObjectEnumHandle;
typedef struct bh_tee_operation *TEE_OperationHandle;

typedef struct {
    uint32_t timeLow;
    uint16_t timeMid;
    uint16_t timeHiAndVersion;
    uint8_t clockSeqAndNode[8];
} TEE_UUID;

typedef struct {
    uint32_t login;
    TEE_UUID uuid;
} TEE_Identity;

typedef struct {
    uint32_t seconds, millis;
} TEE_Time;

typedef union {
    struct {
        void *buffer;
        bh_tee_size size;
    } memref;
    struct {
        uint32_t a, b;
    } value;
} TEE_Param;

typedef struct {
    uint32_t attributeID;
    union {
        struct {
            void *buffer;
            bh_tee_size length;
        } ref;
        struct {
            uint32_t a, b;
        } value;
    } content;
} TEE_Attribute;

/* The versions differ in what they call a key's sizes. */
typedef struct {
    uint32_t objectType;
    union {
        uint32_t objectSize, keySize;
    };
    union {
        uint32_t maxObjectSize, maxKeySize;
    };
    uint32_t objectUsage;
    bh_tee_size dataSize, dataPosition;
    uint32_t handleFlags;
} TEE_ObjectInfo;

typedef uint32_t TEE_Whence;
enum { TEE_DATA_SEEK_SET, TEE_DATA_SEEK_CUR, TEE_DATA_SEEK_END };

typedef uint32_t TEE_OperationMode;
enum {
    TEE_MODE_ENCRYPT,
    TEE_MODE_DECRYPT,
    TEE_MODE_SIGN,
    TEE_MODE_VERIFY,
    TEE_MODE_MAC,
    TEE_MODE_DIGEST,
    TEE_MODE_DERIVE,
};

typedef struct {
    uint32_t algorithm, operationClass, mode, digestLength, maxKeySize;
    uint32_t keySize, requiredKeyUsage, handleState;
} TEE_OperationInfo;

typedef struct {
    uint32_t keySize, requiredKeyUsage;
} TEE_OperationInfoKey;

typedef struct {
    uint32_t algorithm, operationClass, mode, digestLength, maxKeySize;
    uint32_t handleState, operationState, numberOfKeys;
    TEE_OperationInfoKey keyInformation[];
} TEE_OperationInfoMultiple;
