/* The loader: an enclave that the kernel starts in the requester's partition for each image.
 *
 * The order is the defence. One signature check of fixed cost vouches for the size; the rules are
 * asked next; only then is the body copied and hashed; and the destination pays from the last call
 * on. The image is read once, into private memory, as its owner may change it at any time. */
#include <sodium/crypto_generichash_blake2b.h>
#include <string.h>

#include "abi/status.h"
#include "abi/tenant.h"
#include "lib/enclave/call.h"
#include "program.h"
#include "verify.h"

#define TRY(call)                                                                                  \
    do {                                                                                           \
        int status_ = (call);                                                                      \
        if (status_ < 0)                                                                           \
            return status_;                                                                        \
    } while (0)

static uint8_t *const staging = (uint8_t *)BH_STACK_START;
static uint8_t *const body = (uint8_t *)BH_RINGS_END;

static int map_page(uint8_t *address)
{
    return kernel_call(BH_CALL_MAP, (uint64_t)address, BH_READ | BH_WRITE, 0);
}

static int read_image(uint64_t offset, void *to, uint64_t bytes)
{
    for (uint64_t done = 0; done < bytes;) {
        int read = kernel_call(BH_CALL_LOAD_READ, offset + done, (uint64_t)to + done, bytes - done);
        TRY(read);
        done += (uint64_t)read;
    }
    return BH_OK;
}

static int copy_body(uint64_t bytes)
{
    for (uint64_t at = 0; at < bytes; at += BH_PAGE_BYTES)
        TRY(map_page(body + at));
    return read_image(sizeof(struct bh_image_header), body, bytes);
}

static int give(const struct segment *segment)
{
    for (uint64_t at = 0; at < segment->memory_bytes; at += BH_PAGE_BYTES) {
        TRY(map_page(staging));
        if (at < segment->data_bytes) {
            uint64_t left = segment->data_bytes - at;
            memcpy(staging, segment->data + at, left < BH_PAGE_BYTES ? left : BH_PAGE_BYTES);
        }
        TRY(kernel_call(BH_CALL_LOAD_GIVE, (uint64_t)staging, segment->address + at,
                        segment->access));
    }
    return BH_OK;
}

/* The kernel's secret goes no further than this. */
static int give_stack(struct bh_tenant_birth *birth)
{
    uint64_t top_page = BH_STACK_END - BH_PAGE_BYTES;
    TRY(give(
        &(struct segment){BH_STACK_START, top_page - BH_STACK_START, NULL, 0, BH_READ | BH_WRITE}));
    struct bh_seed_source source = {0};
    TRY(kernel_call(BH_CALL_LOAD_SEED, (uint64_t)&source, (uint64_t)birth, 0));
    TRY(map_page(staging));
    crypto_generichash_blake2b(staging + BH_SEED_START % BH_PAGE_BYTES,
                               BH_STACK_END - BH_SEED_START, (const uint8_t *)&source,
                               sizeof source, NULL, 0);
    return kernel_call(BH_CALL_LOAD_GIVE, (uint64_t)staging, top_page, BH_READ | BH_WRITE);
}

/* The pages that were hashed become the enclave's own. The last also holds what follows. */
static int give_payload(uint64_t bytes)
{
    memset(body + bytes, 0, -bytes % BH_PAGE_BYTES);
    for (uint64_t at = 0; at < bytes; at += BH_PAGE_BYTES)
        TRY(kernel_call(BH_CALL_LOAD_GIVE, (uint64_t)body + at,
                        ((uint64_t)BH_PAYLOAD_START_GIB << 30) + at, BH_READ | BH_WRITE));
    return BH_OK;
}

static int build(const struct bh_image_header *header)
{
    struct program program;
    const uint8_t *file = body + header->payload_bytes;
    TRY(program_parse(&program, file, header->program_bytes));
    for (unsigned i = 0; i < program.segment_count; i++)
        TRY(give(&program.segments[i]));
    TRY(give(&(struct segment){BH_SETTINGS_START, header->settings_bytes,
                               file + header->program_bytes, header->settings_bytes, BH_READ}));
    TRY(give_stack(NULL));
    if (header->payload_bytes)
        TRY(give_payload(header->payload_bytes));
    uint64_t sizes = (uint64_t)header->payload_bytes << 32 | header->settings_bytes;
    return kernel_call(BH_CALL_LOAD_FINISH, program.entry, sizes, 0);
}

/* The zygote's stack, with its seed, is left behind. Nor does the device's key go any further. */
static int clone_zygote(void)
{
    int status;
    for (uint64_t at = BH_PROGRAM_START; at < BH_PROGRAM_END; at += BH_PAGE_BYTES) {
        while ((status = kernel_call(BH_CALL_LOAD_CLONE, at, 0, 0)) == BH_E_BUSY)
            ;
        if (status == BH_E_EMPTY)
            break;
        TRY(status);
    }
    struct bh_tenant_birth birth = {0};
    uint8_t secret[sizeof birth.secret];
    TRY(give_stack(&birth));
    crypto_generichash_blake2b(secret, sizeof secret, birth.key, sizeof birth.key, birth.secret,
                               sizeof birth.secret);
    memcpy(birth.secret, secret, sizeof secret);
    TRY(give(&(struct segment){BH_SETTINGS_START, sizeof birth, (const uint8_t *)&birth,
                               sizeof birth, BH_READ}));
    return kernel_call(BH_CALL_LOAD_FINISH, 0, 0, 0);
}

int load(uint64_t offered_bytes)
{
    if (!offered_bytes)
        return clone_zygote();
    struct bh_image_header header = {0};
    uint8_t key[BH_KEY_BYTES] = {0};
    if (read_image(0, &header, sizeof header) < 0 || header.magic != BH_IMAGE_MAGIC)
        return BH_E_FORMAT;
    TRY(kernel_call(BH_CALL_LOAD_KEY, (uint64_t)header.partition, (uint64_t)key, 0));
    TRY(verify_header(&header, key, offered_bytes));
    TRY(kernel_call(BH_CALL_LOAD_ADMIT, (uint64_t)header.name, (uint64_t)header.partition, 0));

    uint64_t body_bytes = offered_bytes - sizeof header;
    TRY(copy_body(body_bytes));
    TRY(verify_body(&header, body, body_bytes));
    return build(&header);
}
