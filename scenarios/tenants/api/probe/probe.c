/* A TA that calls whichever function its client names, so that the tests can be written on the
 * host. Pointers among the arguments are into the one buffer, whose address the OS fixes. */
#include <assert.h>
#include <bulkhead_ta.h>
#include <stdlib.h>
#include <string.h>
#include <tee_internal_api.h>
#include <tee_internal_api_extensions.h>
#include <unistd.h>

enum { CALL, ADD };

struct call {
    char name[48];
    uint64_t x[8], ticks, result;
};

typedef uint64_t function(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                          uint64_t);

static uint32_t constructed, open_sessions;

__attribute__((constructor)) static void construct(void)
{
    constructed++;
}

static uint64_t now_ticks(void)
{
    uint64_t ticks;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks)::"memory");
    return ticks;
}

static uint32_t count_constructed(void)
{
    return constructed;
}

static uint32_t count_sessions(void)
{
    return open_sessions;
}

static void say(const char *text, uint32_t number)
{
    EMSG("error %s %" PRIu32, text, number);
    IMSG("info %s\n", text);
    DMSG("debug %s", text);
    printf("printf %s\n", text);
}

static void claim(int holds)
{
    assert(holds);
}

static TEE_Result wait_unmasked(uint32_t time_ms)
{
    TEE_UnmaskCancellation();
    return TEE_Wait(time_ms);
}

/* Whether it was masked at entry, whether after unmasking, and the flag in both states. */
static uint32_t watch_cancellation(uint32_t time_ms)
{
    TEE_Wait(time_ms);
    uint32_t seen = TEE_GetCancellationFlag();
    seen |= TEE_UnmaskCancellation() << 1;
    seen |= TEE_GetCancellationFlag() << 2;
    return seen | TEE_MaskCancellation() << 3;
}

/* Until the tenant has no more. Returns how many it got. */
static uint32_t hoard_objects(void)
{
    TEE_ObjectHandle object;
    uint32_t count = 0;
    while (!TEE_AllocateTransientObject(TEE_TYPE_RSA_KEYPAIR, 4096, &object))
        count++;
    return count;
}

/* A call to the OS that no function of the API would make. */
static uint64_t raw_call(uint64_t number, uint64_t a, uint64_t b, uint64_t c)
{
    register uint64_t x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
    register uint64_t x8 __asm__("x8") = number;
    __asm__ volatile("svc #0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x8) : "memory");
    return x0;
}

#define F(name)                                                                                    \
    {                                                                                              \
#name, (void (*)(void))(name)                                                              \
    }

static const struct {
    const char *name;
    void (*address)(void);
} functions[] = {
    // clang-format off
    F(TEE_Panic), F(TEE_GetPropertyAsString), F(TEE_GetPropertyAsBool), F(TEE_GetPropertyAsU32),
    F(TEE_GetPropertyAsU64), F(TEE_GetPropertyAsBinaryBlock), F(TEE_GetPropertyAsUUID),
    F(TEE_GetPropertyAsIdentity), F(TEE_AllocatePropertyEnumerator), F(TEE_FreePropertyEnumerator),
    F(TEE_StartPropertyEnumerator), F(TEE_ResetPropertyEnumerator), F(TEE_GetPropertyName),
    F(TEE_GetNextProperty), F(TEE_OpenTASession), F(TEE_InvokeTACommand), F(TEE_CloseTASession),
    F(TEE_GetCancellationFlag), F(TEE_UnmaskCancellation), F(TEE_MaskCancellation),
    F(TEE_CheckMemoryAccessRights), F(TEE_SetInstanceData), F(TEE_GetInstanceData), F(TEE_Malloc),
    F(TEE_Realloc), F(TEE_Free), F(TEE_MemMove), F(TEE_MemCompare), F(TEE_MemFill),
    F(TEE_GetSystemTime), F(TEE_GetREETime), F(TEE_Wait), F(TEE_GenerateRandom),
    F(TEE_GetObjectInfo1), F(TEE_RestrictObjectUsage1), F(TEE_GetObjectBufferAttribute),
    F(TEE_GetObjectValueAttribute), F(TEE_CloseObject), F(TEE_AllocateTransientObject),
    F(TEE_FreeTransientObject), F(TEE_ResetTransientObject), F(TEE_PopulateTransientObject),
    F(TEE_InitRefAttribute), F(TEE_InitValueAttribute), F(TEE_CopyObjectAttributes1),
    F(TEE_GenerateKey), F(TEE_OpenPersistentObject), F(TEE_CreatePersistentObject),
    F(TEE_CloseAndDeletePersistentObject1), F(TEE_RenamePersistentObject), F(TEE_ReadObjectData),
    F(TEE_WriteObjectData), F(TEE_TruncateObjectData), F(TEE_SeekObjectData),
    F(TEE_AllocatePersistentObjectEnumerator), F(TEE_FreePersistentObjectEnumerator),
    F(TEE_ResetPersistentObjectEnumerator), F(TEE_StartPersistentObjectEnumerator),
    F(TEE_GetNextPersistentObject), F(TEE_GetObjectInfo), F(TEE_RestrictObjectUsage),
    F(TEE_CopyObjectAttributes), F(TEE_CloseAndDeletePersistentObject), F(TEE_IsAlgorithmSupported),
    F(TEE_AllocateOperation), F(TEE_FreeOperation), F(TEE_GetOperationInfo),
    F(TEE_GetOperationInfoMultiple), F(TEE_ResetOperation), F(TEE_SetOperationKey),
    F(TEE_CopyOperation), F(TEE_DigestUpdate), F(TEE_DigestDoFinal), F(TEE_MACInit),
    F(TEE_MACUpdate), F(TEE_MACComputeFinal), F(TEE_MACCompareFinal), F(TEE_CipherInit),
    F(TEE_CipherUpdate), F(TEE_CipherDoFinal), F(TEE_AEInit), F(TEE_AEUpdateAAD), F(TEE_AEUpdate),
    F(TEE_AEEncryptFinal), F(TEE_AEDecryptFinal), F(TEE_AsymmetricEncrypt),
    F(TEE_AsymmetricDecrypt), F(TEE_AsymmetricSignDigest), F(TEE_AsymmetricVerifyDigest),
    F(TEE_DeriveKey), F(bh_trusted_claim), F(bh_trusted_write), F(malloc), F(calloc), F(realloc),
    F(free), F(strdup), F(snprintf), F(strtoul), F(abort), F(getpid), F(count_constructed),
    F(count_sessions), F(say), F(claim), F(wait_unmasked), F(watch_cancellation), F(hoard_objects),
    F(raw_call),
    // clang-format on
};

TEE_Result TA_CreateEntryPoint(void)
{
    return TEE_SUCCESS;
}

void TA_DestroyEntryPoint(void)
{
}

static TEE_Result add(TEE_Param parameters[4])
{
    parameters[0].value.a += parameters[0].value.b;
    return parameters[0].value.b ? TEE_SUCCESS : TEE_ERROR_NO_DATA;
}

TEE_Result TA_OpenSessionEntryPoint(uint32_t types, TEE_Param parameters[4], void **context)
{
    TEE_Result result = types == TEE_PARAM_TYPE_VALUE_INOUT ? add(parameters) : TEE_SUCCESS;
    open_sessions += !result;
    *context = &open_sessions;
    return result;
}

void TA_CloseSessionEntryPoint(void *context)
{
    --*(uint32_t *)context;
}

TEE_Result TA_InvokeCommandEntryPoint(void *context __unused, uint32_t command, uint32_t types,
                                      TEE_Param parameters[4])
{
    if (command == ADD && types == TEE_PARAM_TYPE_VALUE_INOUT)
        return add(parameters);
    if (command != CALL || types != TEE_PARAM_TYPE_MEMREF_INOUT)
        return TEE_ERROR_BAD_PARAMETERS;
    struct call *call = parameters[0].memref.buffer;
    if (parameters[0].memref.size < sizeof *call) {
        parameters[0].memref.size = sizeof *call;
        return TEE_ERROR_SHORT_BUFFER;
    }
    const uint64_t *x = call->x;
    for (size_t index = 0; index < sizeof functions / sizeof *functions; index++) {
        function *address = (function *)functions[index].address;
        if (strcmp(functions[index].name, call->name) == 0) {
            uint64_t began = now_ticks();
            call->result = address(x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7]);
            call->ticks = now_ticks() - began;
            return TEE_SUCCESS;
        }
    }
    return TEE_ERROR_NOT_IMPLEMENTED;
}
