/* What a program needs to use Debian's Mbed TLS. One that includes any <mbedtls/...> header is
 * linked with it. In an enclave it also gets calloc and free, on 128 KiB of secure RAM and for one
 * thread at a time, and a `time` that owes nothing to Linux.
 *
 * A context that ends with a mutex, as RSA's and the random generators' do, needs 8 spare bytes
 * after it: the library was built for glibc's mutex, which is that much longer than musl's. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* For Mbed TLS's `f_rng` arguments: bh_random. */
int port_random(void *unused, unsigned char *data, size_t bytes);

/* Enclaves only. Certificates' dates are checked against this plus the time since power-on. */
void port_set_date(int64_t unix_s);
