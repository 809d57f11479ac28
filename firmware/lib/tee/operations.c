/* Cryptographic operations, which the OS carries out. */
#include "runtime.h"

TEE_Result TEE_IsAlgorithmSupported(uint32_t algorithm, uint32_t element)
{
    return CALL(TEE_CALL_IS_SUPPORTED, algorithm, element);
}

TEE_Result TEE_AllocateOperation(TEE_OperationHandle *operation, uint32_t algorithm, uint32_t mode,
                                 uint32_t max_key_bits)
{
    return CALL(TEE_CALL_OPERATION_ALLOCATE, algorithm, mode, max_key_bits, operation);
}

void TEE_FreeOperation(TEE_OperationHandle operation)
{
    if (operation)
        CALL(TEE_CALL_OPERATION_FREE, operation);
}

void TEE_GetOperationInfo(TEE_OperationHandle operation, TEE_OperationInfo *info)
{
    struct tee_operation_info found = {0};
    CALL(TEE_CALL_OPERATION_INFO, operation, &found);
    *info = (TEE_OperationInfo){found.algorithm, found.kind, found.mode,  found.digest_bytes,
                                found.max_bits,  found.bits, found.usage, found.flags};
}

TEE_Result TEE_GetOperationInfoMultiple(TEE_OperationHandle operation,
                                        TEE_OperationInfoMultiple *info, bh_tee_size *bytes)
{
    struct tee_operation_info found = {0};
    CALL(TEE_CALL_OPERATION_INFO, operation, &found);
    uint32_t keys = found.kind != TEE_OPERATION_DIGEST;
    size_t room = *bytes;
    *bytes = (bh_tee_size)(sizeof *info + keys * sizeof *info->keyInformation);
    if (room < *bytes)
        return TEE_ERROR_SHORT_BUFFER;
    *info =
        (TEE_OperationInfoMultiple){found.algorithm, found.kind,  found.mode,  found.digest_bytes,
                                    found.max_bits,  found.flags, found.state, keys};
    if (keys)
        info->keyInformation[0] = (TEE_OperationInfoKey){found.bits, found.usage};
    return TEE_SUCCESS;
}

void TEE_ResetOperation(TEE_OperationHandle operation)
{
    CALL(TEE_CALL_OPERATION_RESET, operation);
}

TEE_Result TEE_SetOperationKey(TEE_OperationHandle operation, TEE_ObjectHandle key)
{
    return CALL(TEE_CALL_OPERATION_KEY, operation, key);
}

void TEE_CopyOperation(TEE_OperationHandle to, TEE_OperationHandle from)
{
    CALL(TEE_CALL_OPERATION_COPY, to, from);
}

void TEE_DigestUpdate(TEE_OperationHandle operation, const void *data, bh_tee_size bytes)
{
    CALL(TEE_CALL_DIGEST_UPDATE, operation, data, bytes);
}

TEE_Result TEE_DigestDoFinal(TEE_OperationHandle operation, const void *data, bh_tee_size bytes,
                             void *out, bh_tee_size *out_bytes)
{
    return CALL_OUT(TEE_CALL_DIGEST_FINAL, operation, out, out_bytes, data, bytes);
}

void TEE_MACInit(TEE_OperationHandle operation, const void *iv, bh_tee_size iv_bytes)
{
    (void)iv, (void)iv_bytes; /* Neither HMAC nor CMAC has one. */
    CALL(TEE_CALL_MAC_INIT, operation);
}

void TEE_MACUpdate(TEE_OperationHandle operation, const void *data, bh_tee_size bytes)
{
    CALL(TEE_CALL_MAC_UPDATE, operation, data, bytes);
}

TEE_Result TEE_MACComputeFinal(TEE_OperationHandle operation, const void *data, bh_tee_size bytes,
                               void *out, bh_tee_size *out_bytes)
{
    return CALL_OUT(TEE_CALL_MAC_FINAL, operation, out, out_bytes, data, bytes);
}

TEE_Result TEE_MACCompareFinal(TEE_OperationHandle operation, const void *data, bh_tee_size bytes,
                               const void *mac, bh_tee_size mac_bytes)
{
    return CALL(TEE_CALL_MAC_COMPARE, operation, data, bytes, mac, mac_bytes);
}

void TEE_CipherInit(TEE_OperationHandle operation, const void *iv, bh_tee_size iv_bytes)
{
    CALL(TEE_CALL_CIPHER_INIT, operation, iv, iv_bytes);
}

TEE_Result TEE_CipherUpdate(TEE_OperationHandle operation, const void *data, bh_tee_size bytes,
                            void *out, bh_tee_size *out_bytes)
{
    return CALL_OUT(TEE_CALL_CIPHER_UPDATE, operation, out, out_bytes, data, bytes);
}

TEE_Result TEE_CipherDoFinal(TEE_OperationHandle operation, const void *data, bh_tee_size bytes,
                             void *out, bh_tee_size *out_bytes)
{
    return CALL_OUT(TEE_CALL_CIPHER_FINAL, operation, out, out_bytes, data, bytes);
}

TEE_Result TEE_AEInit(TEE_OperationHandle operation, const void *nonce, bh_tee_size nonce_bytes,
                      uint32_t tag_bits, bh_tee_size aad_bytes, bh_tee_size payload_bytes)
{
    return CALL(TEE_CALL_AE_INIT, operation, nonce, nonce_bytes, tag_bits, aad_bytes,
                payload_bytes);
}

void TEE_AEUpdateAAD(TEE_OperationHandle operation, const void *data, bh_tee_size bytes)
{
    CALL(TEE_CALL_AE_AAD, operation, data, bytes);
}

TEE_Result TEE_AEUpdate(TEE_OperationHandle operation, const void *data, bh_tee_size bytes,
                        void *out, bh_tee_size *out_bytes)
{
    return CALL_OUT(TEE_CALL_AE_UPDATE, operation, out, out_bytes, data, bytes);
}

TEE_Result TEE_AEEncryptFinal(TEE_OperationHandle operation, const void *data, bh_tee_size bytes,
                              void *out, bh_tee_size *out_bytes, void *tag, bh_tee_size *tag_bytes)
{
    uint64_t room = *tag_bytes;
    TEE_Result result =
        CALL_OUT(TEE_CALL_AE_ENCRYPT_FINAL, operation, out, out_bytes, data, bytes, tag, &room);
    *tag_bytes = (bh_tee_size)room;
    return result;
}

TEE_Result TEE_AEDecryptFinal(TEE_OperationHandle operation, const void *data, bh_tee_size bytes,
                              void *out, bh_tee_size *out_bytes, const void *tag,
                              bh_tee_size tag_bytes)
{
    return CALL_OUT(TEE_CALL_AE_DECRYPT_FINAL, operation, out, out_bytes, data, bytes, tag,
                    tag_bytes);
}

TEE_Result TEE_AsymmetricEncrypt(TEE_OperationHandle operation, const TEE_Attribute *attributes,
                                 uint32_t count, const void *data, bh_tee_size bytes, void *out,
                                 bh_tee_size *out_bytes)
{
    return CALL_OUT(TEE_CALL_ENCRYPT, operation, out, out_bytes, data, bytes,
                    ATTRIBUTES(attributes, count));
}

TEE_Result TEE_AsymmetricDecrypt(TEE_OperationHandle operation, const TEE_Attribute *attributes,
                                 uint32_t count, const void *data, bh_tee_size bytes, void *out,
                                 bh_tee_size *out_bytes)
{
    return CALL_OUT(TEE_CALL_DECRYPT, operation, out, out_bytes, data, bytes,
                    ATTRIBUTES(attributes, count));
}

TEE_Result TEE_AsymmetricSignDigest(TEE_OperationHandle operation, const TEE_Attribute *attributes,
                                    uint32_t count, const void *digest, bh_tee_size bytes,
                                    void *out, bh_tee_size *out_bytes)
{
    return CALL_OUT(TEE_CALL_SIGN, operation, out, out_bytes, digest, bytes,
                    ATTRIBUTES(attributes, count));
}

TEE_Result TEE_AsymmetricVerifyDigest(TEE_OperationHandle operation,
                                      const TEE_Attribute *attributes, uint32_t count,
                                      const void *digest, bh_tee_size bytes, const void *signature,
                                      bh_tee_size signature_bytes)
{
    return CALL(TEE_CALL_VERIFY, operation, signature, signature_bytes, digest, bytes,
                ATTRIBUTES(attributes, count));
}

void TEE_DeriveKey(TEE_OperationHandle operation, const TEE_Attribute *attributes, uint32_t count,
                   TEE_ObjectHandle derived)
{
    CALL(TEE_CALL_DERIVE, operation, ATTRIBUTES(attributes, count), derived);
}
