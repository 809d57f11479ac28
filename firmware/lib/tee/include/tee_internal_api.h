/* GlobalPlatform's TEE Internal Core API. What is not declared here is not there to link. */
#pragma once
#include "compiler.h"
#include "tee_api_types.h"
#include "trace.h"

/* The TA defines these five. */
#define TA_EXPORT
TEE_Result TA_CreateEntryPoint(void);
void TA_DestroyEntryPoint(void);
TEE_Result TA_OpenSessionEntryPoint(uint32_t types, TEE_Param parameters[TEE_NUM_PARAMS],
                                    void **context);
void TA_CloseSessionEntryPoint(void *context);
TEE_Result TA_InvokeCommandEntryPoint(void *context, uint32_t command, uint32_t types,
                                      TEE_Param parameters[TEE_NUM_PARAMS]);

void TEE_Panic(TEE_Result code) __attribute__((noreturn));

/* Properties. With an enumerator in the set's place, the name is not looked at. */
TEE_Result TEE_GetPropertyAsString(TEE_PropSetHandle set, const char *name, char *text,
                                   bh_tee_size *bytes);
TEE_Result TEE_GetPropertyAsBool(TEE_PropSetHandle set, const char *name, bool *value);
TEE_Result TEE_GetPropertyAsU32(TEE_PropSetHandle set, const char *name, uint32_t *value);
TEE_Result TEE_GetPropertyAsU64(TEE_PropSetHandle set, const char *name, uint64_t *value);
TEE_Result TEE_GetPropertyAsBinaryBlock(TEE_PropSetHandle set, const char *name, void *block,
                                        bh_tee_size *bytes);
TEE_Result TEE_GetPropertyAsUUID(TEE_PropSetHandle set, const char *name, TEE_UUID *value);
TEE_Result TEE_GetPropertyAsIdentity(TEE_PropSetHandle set, const char *name, TEE_Identity *value);
TEE_Result TEE_AllocatePropertyEnumerator(TEE_PropSetHandle *enumerator);
void TEE_FreePropertyEnumerator(TEE_PropSetHandle enumerator);
void TEE_StartPropertyEnumerator(TEE_PropSetHandle enumerator, TEE_PropSetHandle set);
void TEE_ResetPropertyEnumerator(TEE_PropSetHandle enumerator);
TEE_Result TEE_GetPropertyName(TEE_PropSetHandle enumerator, void *name, bh_tee_size *bytes);
TEE_Result TEE_GetNextProperty(TEE_PropSetHandle enumerator);

/* Calls to other TAs of the same developer. */
TEE_Result TEE_OpenTASession(const TEE_UUID *uuid, uint32_t timeout_ms, uint32_t types,
                             TEE_Param *parameters, TEE_TASessionHandle *session, uint32_t *origin);
TEE_Result TEE_InvokeTACommand(TEE_TASessionHandle session, uint32_t timeout_ms, uint32_t command,
                               uint32_t types, TEE_Param *parameters, uint32_t *origin);
void TEE_CloseTASession(TEE_TASessionHandle session);

/* Cancellation, which is masked at each entry. The last two say whether it was masked. */
bool TEE_GetCancellationFlag(void);
bool TEE_UnmaskCancellation(void);
bool TEE_MaskCancellation(void);

/* Memory. */
TEE_Result TEE_CheckMemoryAccessRights(uint32_t flags, void *memory, bh_tee_size bytes);
void TEE_SetInstanceData(const void *data);
void *TEE_GetInstanceData(void);
void *TEE_Malloc(bh_tee_size bytes, uint32_t hint);
void *TEE_Realloc(void *memory, bh_tee_size bytes);
void TEE_Free(void *memory);
void *TEE_MemMove(void *to, const void *from, bh_tee_size bytes);
int32_t TEE_MemCompare(const void *first, const void *second, bh_tee_size bytes);
void TEE_MemFill(void *memory, uint32_t value, bh_tee_size bytes);

/* Time and random numbers. */
void TEE_GetSystemTime(TEE_Time *time);
void TEE_GetREETime(TEE_Time *time);
TEE_Result TEE_Wait(uint32_t time_ms);
void TEE_GenerateRandom(void *memory, bh_tee_size bytes);

/* Any object. */
TEE_Result TEE_GetObjectInfo1(TEE_ObjectHandle object, TEE_ObjectInfo *info);
TEE_Result TEE_RestrictObjectUsage1(TEE_ObjectHandle object, uint32_t usage);
TEE_Result TEE_GetObjectBufferAttribute(TEE_ObjectHandle object, uint32_t id, void *out,
                                        bh_tee_size *out_bytes);
TEE_Result TEE_GetObjectValueAttribute(TEE_ObjectHandle object, uint32_t id, uint32_t *a,
                                       uint32_t *b);
void TEE_CloseObject(TEE_ObjectHandle object);

/* Transient objects. */
TEE_Result TEE_AllocateTransientObject(uint32_t type, uint32_t max_bits, TEE_ObjectHandle *object);
void TEE_FreeTransientObject(TEE_ObjectHandle object);
void TEE_ResetTransientObject(TEE_ObjectHandle object);
TEE_Result TEE_PopulateTransientObject(TEE_ObjectHandle object, const TEE_Attribute *attributes,
                                       uint32_t count);
void TEE_InitRefAttribute(TEE_Attribute *attribute, uint32_t id, const void *data,
                          bh_tee_size bytes);
void TEE_InitValueAttribute(TEE_Attribute *attribute, uint32_t id, uint32_t a, uint32_t b);
TEE_Result TEE_CopyObjectAttributes1(TEE_ObjectHandle to, TEE_ObjectHandle from);
TEE_Result TEE_GenerateKey(TEE_ObjectHandle object, uint32_t bits, const TEE_Attribute *attributes,
                           uint32_t count);

/* Persistent objects. */
TEE_Result TEE_OpenPersistentObject(uint32_t storage, const void *id, bh_tee_size id_bytes,
                                    uint32_t flags, TEE_ObjectHandle *object);
TEE_Result TEE_CreatePersistentObject(uint32_t storage, const void *id, bh_tee_size id_bytes,
                                      uint32_t flags, TEE_ObjectHandle attributes, const void *data,
                                      bh_tee_size data_bytes, TEE_ObjectHandle *object);
TEE_Result TEE_CloseAndDeletePersistentObject1(TEE_ObjectHandle object);
TEE_Result TEE_RenamePersistentObject(TEE_ObjectHandle object, const void *id,
                                      bh_tee_size id_bytes);
TEE_Result TEE_ReadObjectData(TEE_ObjectHandle object, void *out, bh_tee_size bytes,
                              bh_tee_size *read_bytes);
TEE_Result TEE_WriteObjectData(TEE_ObjectHandle object, const void *data, bh_tee_size bytes);
TEE_Result TEE_TruncateObjectData(TEE_ObjectHandle object, bh_tee_size bytes);
TEE_Result TEE_SeekObjectData(TEE_ObjectHandle object, bh_tee_offset offset, TEE_Whence whence);
TEE_Result TEE_AllocatePersistentObjectEnumerator(TEE_ObjectEnumHandle *enumerator);
void TEE_FreePersistentObjectEnumerator(TEE_ObjectEnumHandle enumerator);
void TEE_ResetPersistentObjectEnumerator(TEE_ObjectEnumHandle enumerator);
TEE_Result TEE_StartPersistentObjectEnumerator(TEE_ObjectEnumHandle enumerator, uint32_t storage);
TEE_Result TEE_GetNextPersistentObject(TEE_ObjectEnumHandle enumerator, TEE_ObjectInfo *info,
                                       void *id, bh_tee_size *id_bytes);

/* Deprecated. Each panics where the one that ends in 1 gives an error. */
void TEE_GetObjectInfo(TEE_ObjectHandle object, TEE_ObjectInfo *info);
void TEE_RestrictObjectUsage(TEE_ObjectHandle object, uint32_t usage);
void TEE_CopyObjectAttributes(TEE_ObjectHandle to, TEE_ObjectHandle from);
void TEE_CloseAndDeletePersistentObject(TEE_ObjectHandle object);

/* Any operation. */
TEE_Result TEE_IsAlgorithmSupported(uint32_t algorithm, uint32_t element);
TEE_Result TEE_AllocateOperation(TEE_OperationHandle *operation, uint32_t algorithm, uint32_t mode,
                                 uint32_t max_key_bits);
void TEE_FreeOperation(TEE_OperationHandle operation);
void TEE_GetOperationInfo(TEE_OperationHandle operation, TEE_OperationInfo *info);
TEE_Result TEE_GetOperationInfoMultiple(TEE_OperationHandle operation,
                                        TEE_OperationInfoMultiple *info, bh_tee_size *bytes);
void TEE_ResetOperation(TEE_OperationHandle operation);
TEE_Result TEE_SetOperationKey(TEE_OperationHandle operation, TEE_ObjectHandle key);
void TEE_CopyOperation(TEE_OperationHandle to, TEE_OperationHandle from);

/* Digests and MACs. */
void TEE_DigestUpdate(TEE_OperationHandle operation, const void *data, bh_tee_size bytes);
TEE_Result TEE_DigestDoFinal(TEE_OperationHandle operation, const void *data, bh_tee_size bytes,
                             void *out, bh_tee_size *out_bytes);
void TEE_MACInit(TEE_OperationHandle operation, const void *iv, bh_tee_size iv_bytes);
void TEE_MACUpdate(TEE_OperationHandle operation, const void *data, bh_tee_size bytes);
TEE_Result TEE_MACComputeFinal(TEE_OperationHandle operation, const void *data, bh_tee_size bytes,
                               void *out, bh_tee_size *out_bytes);
TEE_Result TEE_MACCompareFinal(TEE_OperationHandle operation, const void *data, bh_tee_size bytes,
                               const void *mac, bh_tee_size mac_bytes);

/* Ciphers, without and with authentication. */
void TEE_CipherInit(TEE_OperationHandle operation, const void *iv, bh_tee_size iv_bytes);
TEE_Result TEE_CipherUpdate(TEE_OperationHandle operation, const void *data, bh_tee_size bytes,
                            void *out, bh_tee_size *out_bytes);
TEE_Result TEE_CipherDoFinal(TEE_OperationHandle operation, const void *data, bh_tee_size bytes,
                             void *out, bh_tee_size *out_bytes);
TEE_Result TEE_AEInit(TEE_OperationHandle operation, const void *nonce, bh_tee_size nonce_bytes,
                      uint32_t tag_bits, bh_tee_size aad_bytes, bh_tee_size payload_bytes);
void TEE_AEUpdateAAD(TEE_OperationHandle operation, const void *data, bh_tee_size bytes);
TEE_Result TEE_AEUpdate(TEE_OperationHandle operation, const void *data, bh_tee_size bytes,
                        void *out, bh_tee_size *out_bytes);
TEE_Result TEE_AEEncryptFinal(TEE_OperationHandle operation, const void *data, bh_tee_size bytes,
                              void *out, bh_tee_size *out_bytes, void *tag, bh_tee_size *tag_bytes);
TEE_Result TEE_AEDecryptFinal(TEE_OperationHandle operation, const void *data, bh_tee_size bytes,
                              void *out, bh_tee_size *out_bytes, const void *tag,
                              bh_tee_size tag_bytes);

/* Public keys. */
TEE_Result TEE_AsymmetricEncrypt(TEE_OperationHandle operation, const TEE_Attribute *attributes,
                                 uint32_t count, const void *data, bh_tee_size bytes, void *out,
                                 bh_tee_size *out_bytes);
TEE_Result TEE_AsymmetricDecrypt(TEE_OperationHandle operation, const TEE_Attribute *attributes,
                                 uint32_t count, const void *data, bh_tee_size bytes, void *out,
                                 bh_tee_size *out_bytes);
TEE_Result TEE_AsymmetricSignDigest(TEE_OperationHandle operation, const TEE_Attribute *attributes,
                                    uint32_t count, const void *digest, bh_tee_size bytes,
                                    void *out, bh_tee_size *out_bytes);
TEE_Result TEE_AsymmetricVerifyDigest(TEE_OperationHandle operation,
                                      const TEE_Attribute *attributes, uint32_t count,
                                      const void *digest, bh_tee_size bytes, const void *signature,
                                      bh_tee_size signature_bytes);
void TEE_DeriveKey(TEE_OperationHandle operation, const TEE_Attribute *attributes, uint32_t count,
                   TEE_ObjectHandle derived);
