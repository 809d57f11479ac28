/* All that the loader uses of libsodium's header. header.c gives the function any result. */
#pragma once

int crypto_sign_ed25519_verify_detached(const unsigned char *signature,
                                        const unsigned char *message, unsigned long long bytes,
                                        const unsigned char *public_key);
