/* What Debian's libsodium asks of the program that it is linked into. */
#include <assert.h>
#include <sodium/core.h>
#include <sodium/randombytes.h>
#include <stddef.h>
#include <string.h>

/* The libraries' own versions of these three bring in other ciphers, malloc and printf, all of
 * which each loader would have to map. A trap ends the loader, and the image is refused. */
void sodium_misuse(void)
{
    __builtin_trap();
}

/* Checking an image takes no randomness. */
void randombytes_buf(void *const buf, const size_t size)
{
    (void)buf, (void)size;
    __builtin_trap();
}

// NOLINTBEGIN(bugprone-reserved-identifier)
void __assert_fail(const char *claim, const char *file, int line, const char *function)
{
    (void)claim, (void)file, (void)line, (void)function;
    __builtin_trap();
}

/* Debian builds libsodium against glibc's checked variants of these. The names are glibc's. Mbed
 * TLS's port has the last two as well. */
void __explicit_bzero_chk(void *memory, size_t bytes, size_t room)
{
    if (bytes > room)
        __builtin_trap();
    explicit_bzero(memory, bytes);
}

__attribute__((weak)) void *__memcpy_chk(void *to, const void *from, size_t bytes, size_t room)
{
    if (bytes > room)
        __builtin_trap();
    return memcpy(to, from, bytes);
}

__attribute__((weak)) void *__memset_chk(void *memory, int value, size_t bytes, size_t room)
{
    if (bytes > room)
        __builtin_trap();
    return memset(memory, value, bytes);
}
// NOLINTEND(bugprone-reserved-identifier)
