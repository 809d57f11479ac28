/* All that the loader uses of libsodium's header. header.c gives the function any result. */
#pragma once

#define crypto_hash_sha256_BYTES 32U

int crypto_hash_sha256(unsigned char *hash, const unsigned char *data, unsigned long long bytes);
