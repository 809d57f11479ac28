/* A TA's calls for objects, cryptography and storage: their table, arguments and handles. */
#include "library.h"

#include <mbedtls/aes.h>
#include <mbedtls/ecp.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "crypto.h"
#include "objects.h"

/* An error of Mbed TLS's is the sum of a high and a low one. */
enum { LOW_ERROR = 0x7f };

struct app *caller;

static jmp_buf leave;

#define CALL(name, handler) [TEE_CALL_##name - TEE_CALL_FIRST] = {handler, #name}

static const struct call {
    call_handler *handler;
    const char *name;
} calls[TEE_CALL_END - TEE_CALL_FIRST] = {
    CALL(OBJECT_INFO, on_object_info),
    CALL(OBJECT_RESTRICT, on_object_restrict),
    CALL(OBJECT_BUFFER, on_object_buffer),
    CALL(OBJECT_VALUE, on_object_value),
    CALL(OBJECT_CLOSE, on_object_close),
    CALL(OBJECT_ALLOCATE, on_object_allocate),
    CALL(OBJECT_FREE, on_object_free),
    CALL(OBJECT_RESET, on_object_reset),
    CALL(OBJECT_POPULATE, on_object_populate),
    CALL(OBJECT_COPY, on_object_copy),
    CALL(OBJECT_GENERATE, on_object_generate),
    CALL(STORAGE_OPEN, on_storage_open),
    CALL(STORAGE_CREATE, on_storage_create),
    CALL(STORAGE_DELETE, on_storage_delete),
    CALL(STORAGE_RENAME, on_storage_rename),
    CALL(STORAGE_READ, on_storage_read),
    CALL(STORAGE_WRITE, on_storage_write),
    CALL(STORAGE_TRUNCATE, on_storage_truncate),
    CALL(STORAGE_SEEK, on_storage_seek),
    CALL(LIST_ALLOCATE, on_list_allocate),
    CALL(LIST_FREE, on_list_free),
    CALL(LIST_RESET, on_list_reset),
    CALL(LIST_START, on_list_start),
    CALL(LIST_NEXT, on_list_next),
    CALL(IS_SUPPORTED, on_is_supported),
    CALL(OPERATION_ALLOCATE, on_operation_allocate),
    CALL(OPERATION_FREE, on_operation_free),
    CALL(OPERATION_INFO, on_operation_info),
    CALL(OPERATION_RESET, on_operation_reset),
    CALL(OPERATION_KEY, on_operation_key),
    CALL(OPERATION_COPY, on_operation_copy),
    CALL(DIGEST_UPDATE, on_digest_update),
    CALL(DIGEST_FINAL, on_digest_final),
    CALL(MAC_INIT, on_mac_init),
    CALL(MAC_UPDATE, on_mac_update),
    CALL(MAC_FINAL, on_mac_final),
    CALL(MAC_COMPARE, on_mac_compare),
    CALL(CIPHER_INIT, on_cipher_init),
    CALL(CIPHER_UPDATE, on_cipher_update),
    CALL(CIPHER_FINAL, on_cipher_final),
    CALL(AE_INIT, on_ae_init),
    CALL(AE_AAD, on_ae_aad),
    CALL(AE_UPDATE, on_ae_update),
    CALL(AE_ENCRYPT_FINAL, on_ae_encrypt_final),
    CALL(AE_DECRYPT_FINAL, on_ae_decrypt_final),
    CALL(ENCRYPT, on_encrypt),
    CALL(DECRYPT, on_decrypt),
    CALL(SIGN, on_sign),
    CALL(VERIFY, on_verify),
    CALL(DERIVE, on_derive),
};

static const struct call *current;

void refuse(const char *what_it_did)
{
    app_fail(caller, "a panic in %s: it %s", current->name, what_it_did);
    longjmp(leave, 1);
}

static uint8_t *memory_at(uint64_t address, uint64_t bytes, bool is_written)
{
    uint8_t *memory = app_memory(caller, address, bytes, is_written);
    if (!memory)
        longjmp(leave, 1);
    return memory;
}

const uint8_t *readable(uint64_t address, uint64_t bytes)
{
    return memory_at(address, bytes, false);
}

uint8_t *writable(uint64_t address, uint64_t bytes)
{
    return memory_at(address, bytes, true);
}

struct output output_at(const uint64_t x[2])
{
    struct output output = {.address = x[0], .size = writable(x[1], sizeof output.room)};
    memcpy(&output.room, output.size, sizeof output.room);
    return output;
}

uint8_t *output_claim(const struct output *output, uint64_t bytes)
{
    memcpy(output->size, &bytes, sizeof bytes);
    return bytes <= output->room ? writable(output->address, bytes) : NULL;
}

void attributes_at(struct attributes *attributes, const uint64_t x[2])
{
    require(x[1] <= TEE_MAX_ATTRIBUTES, "passed too many attributes");
    const uint8_t *array = readable(x[0], x[1] * sizeof(struct tee_attribute));
    for (attributes->count = 0; attributes->count < x[1]; attributes->count++) {
        struct tee_attribute from;
        memcpy(&from, array + attributes->count * sizeof from, sizeof from);
        require(!attribute_find(attributes, from.id), "passed an attribute twice");
        struct attribute *to = &attributes->each[attributes->count];
        bool is_value = from.id & TEE_ATTR_FLAG_VALUE;
        *to = (struct attribute){from.id, {from.first, from.second}, NULL, 0};
        to->data = is_value ? (const uint8_t *)to->value : readable(from.first, from.second);
        to->bytes = is_value ? sizeof to->value : from.second;
    }
}

const struct attribute *attribute_find(const struct attributes *attributes, uint32_t id)
{
    for (size_t index = 0; index < attributes->count; index++)
        if (attributes->each[index].id == id)
            return &attributes->each[index];
    return NULL;
}

void *handle_new(const struct handle_kind *kind)
{
    static uint64_t made; /* never again the same, so that a stale handle is refused */
    struct handle *handle = calloc(1, kind->bytes);
    if (handle) {
        *handle = (struct handle){*app_library(caller), ++made, kind};
        *app_library(caller) = handle;
    }
    return handle;
}

void *handle_find(const struct handle_kind *kind, uint64_t number)
{
    struct handle *handle = *app_library(caller);
    while (handle && handle->number != number)
        handle = handle->next;
    require(handle && handle->kind == kind, kind->misuse);
    return handle;
}

void handle_free(void *whole)
{
    struct handle *handle = whole, *before = *app_library(caller);
    if (before == handle) {
        *app_library(caller) = handle->next;
    } else {
        while (before->next != handle)
            before = before->next;
        before->next = handle->next;
    }
    if (handle->kind->release)
        handle->kind->release(handle);
    free(handle);
}

uint8_t *handle_place(uint64_t address)
{
    return memset(writable(address, sizeof(uint64_t)), 0, sizeof(uint64_t));
}

TEE_Result handle_give(uint8_t *place, const void *whole)
{
    if (!whole)
        return TEE_ERROR_OUT_OF_MEMORY;
    memcpy(place, &((const struct handle *)whole)->number, sizeof(uint64_t));
    return TEE_SUCCESS;
}

int library_random(void *unused, unsigned char *data, size_t bytes)
{
    bh_random(data, bytes);
    return is_overdue(caller) ? MBEDTLS_ERR_ECP_RANDOM_FAILED : 0;
}

TEE_Result result_of(int error, TEE_Result otherwise)
{
    bool lacks_memory = (-error & LOW_ERROR) == -MBEDTLS_ERR_MPI_ALLOC_FAILED ||
                        error == MBEDTLS_ERR_ECP_ALLOC_FAILED ||
                        error == MBEDTLS_ERR_MD_ALLOC_FAILED ||
                        error == MBEDTLS_ERR_CIPHER_ALLOC_FAILED;
    return !error ? TEE_SUCCESS : lacks_memory ? TEE_ERROR_OUT_OF_MEMORY : otherwise;
}

/* Mbed TLS works out AES's tables at the first key. */
void library_prepare(void)
{
    mbedtls_aes_context aes;
    mbedtls_aes_init(&aes);
    mbedtls_aes_setkey_enc(&aes, (uint8_t[BLOCK_BYTES]){0}, 8 * BLOCK_BYTES);
}

uint64_t library_call(struct app *app, uint64_t number, const uint64_t x[8])
{
    if (number < TEE_CALL_FIRST || number >= TEE_CALL_END) {
        app_fail(app, "it made the unknown call %llu; a TA cannot call Linux",
                 (unsigned long long)number);
        return TEE_ERROR_NOT_SUPPORTED;
    }
    caller = app;
    current = &calls[number - TEE_CALL_FIRST];
    if (setjmp(leave))
        return TEE_ERROR_TARGET_DEAD;
    TEE_Result result = current->handler(x);
    memory_trim();
    return result;
}

void library_forget(struct app *app)
{
    caller = app;
    while (*app_library(app))
        handle_free(*app_library(app));
    memory_trim();
}
