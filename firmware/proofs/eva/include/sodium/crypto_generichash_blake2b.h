/* All that the loader uses of libsodium's header. header.c gives the function any result. */
#pragma once
#include <stddef.h>

int crypto_generichash_blake2b(unsigned char *hash, size_t hash_bytes, const unsigned char *data,
                               unsigned long long bytes, const unsigned char *key,
                               size_t key_bytes);
