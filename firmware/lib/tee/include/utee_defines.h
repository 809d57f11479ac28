/* Sizes, by the names that sources for OP-TEE use. */
#pragma once

#define TEE_MD5_HASH_SIZE 16
#define TEE_SHA1_HASH_SIZE 20
#define TEE_SHA224_HASH_SIZE 28
#define TEE_SHA256_HASH_SIZE 32
#define TEE_SHA384_HASH_SIZE 48
#define TEE_SHA512_HASH_SIZE 64
#define TEE_MAX_HASH_SIZE 64
#define TEE_AES_BLOCK_SIZE 16
#define TEE_AES_MAX_KEY_SIZE 32
