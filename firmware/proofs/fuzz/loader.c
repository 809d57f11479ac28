/* The loader's checks, with the real libsodium. An input is an image. It is offered as it is, and
 * then signed, since no fuzzer forges a signature and a signer may be hostile too. */
#include <sodium.h>
#include <stdbool.h>
#include <string.h>

#include "abi/calls.h"
#include "abi/status.h"
#include "fuzz.h"
#include "services/loader/program.h"
#include "services/loader/verify.h"

static uint8_t key[crypto_sign_PUBLICKEYBYTES], secret[crypto_sign_SECRETKEYBYTES];
static unsigned long loaded;

static void check_segment(const struct segment *segment, const uint8_t *file, size_t bytes)
{
    size_t offset = (uintptr_t)segment->data - (uintptr_t)file;
    REQUIRE(offset <= bytes && segment->data_bytes <= bytes - offset, "a segment is in its file");
    REQUIRE(segment->data_bytes <= segment->memory_bytes, "a segment has room for its data");
    REQUIRE(segment->address >= BH_PROGRAM_START && segment->address <= BH_PROGRAM_END &&
                segment->memory_bytes <= BH_PROGRAM_END - segment->address &&
                segment->address % BH_PAGE_BYTES == 0,
            "a segment starts a page, within a program's addresses");
    REQUIRE(!(segment->access & BH_WRITE && segment->access & BH_EXECUTE),
            "no segment is both writable and executable");
}

/* From a copy of the exact size, so that ASan sees any read beyond either end. */
static bool parses(const uint8_t *data, size_t bytes)
{
    uint8_t *file = malloc(bytes);
    memcpy(file, data, bytes);
    struct program program;
    bool parsed = program_parse(&program, file, bytes) == BH_OK;
    for (unsigned i = 0; parsed && i < program.segment_count; i++)
        check_segment(&program.segments[i], file, bytes);
    free(file);
    return parsed;
}

static bool passes_once_signed(struct bh_image_header header, const uint8_t *body, size_t bytes)
{
    struct bh_image_header offered = header;
    crypto_generichash_blake2b(header.hash, sizeof header.hash, body, bytes, NULL, 0);
    REQUIRE(verify_body(&offered, body, bytes) != BH_OK ||
                sodium_memcmp(offered.hash, header.hash, sizeof header.hash) == 0,
            "a body with another hash is refused");
    crypto_sign_detached(header.signature, NULL, (const uint8_t *)&header,
                         offsetof(struct bh_image_header, signature), secret);
    if (verify_header(&header, key, sizeof header + bytes) != BH_OK)
        return false;
    REQUIRE((uint64_t)header.payload_bytes + header.program_bytes + header.settings_bytes == bytes,
            "the signed sizes are those of the body");
    REQUIRE(verify_body(&header, body, bytes) == BH_OK, "a body with the signed hash passes");
    return true;
}

static void report(void)
{
    printf("loaded %lu\n", loaded);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    const uint8_t seed[crypto_sign_SEEDBYTES] = {1};
    crypto_sign_seed_keypair(key, secret, seed);
    return atexit(report);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
    struct bh_image_header header;
    if (bytes < sizeof header)
        return 0;
    memcpy(&header, data, sizeof header);
    REQUIRE(verify_header(&header, key, bytes) != BH_OK, "an unsigned header is refused");

    const uint8_t *body = data + sizeof header;
    size_t body_bytes = bytes - sizeof header;
    if (passes_once_signed(header, body, body_bytes))
        loaded += parses(body + header.payload_bytes, header.program_bytes);
    else /* Most changes of length spoil the header, and would never reach the parser. */
        parses(body, body_bytes);
    return 0;
}
