/* The victim. In each job it encrypts a secret under a key of its own, and has Linux keep the
 * result. Both lie where an enclave's data does by default, in fenced RAM; the cipher's state is
 * on the stack, in secure RAM. */
#include <sodium/crypto_core_salsa20.h>

#include "../../scenarios/hostile/io/client.h"
#include "secret-scan/needles.h"

#define PERIOD_NS (100 * BH_MS) /* as in the rules */

enum { NOTE_SENT = 155, SECRET_BYTES = 32 };

struct vault {
    uint8_t key[crypto_core_salsa20_KEYBYTES];
    uint8_t plaintext[SECRET_BYTES];
};

struct record {
    uint8_t nonce[crypto_core_salsa20_INPUTBYTES];
    uint8_t sealed[SECRET_BYTES];
};

static struct vault *const vault = (struct vault *)0x400000;
static struct needle needles[MOST_NEEDLES];
static size_t needle_count;

static void add_needles(enum needle_kind kind, const uint8_t *secret, size_t bytes)
{
    for (size_t at = 0; at + sizeof(uint64_t) <= bytes; at++) {
        uint64_t word;
        memcpy(&word, secret + at, sizeof word);
        needles[needle_count++] = (struct needle){disguise(word), kind};
    }
}

/* One block of Salsa20. */
static struct record seal(uint64_t number)
{
    struct record record = {0};
    memcpy(record.nonce, &number, sizeof number);
    uint8_t stream[crypto_core_salsa20_OUTPUTBYTES];
    crypto_core_salsa20(stream, record.nonce, vault->key, NULL);
    for (size_t i = 0; i < SECRET_BYTES; i++)
        record.sealed[i] = vault->plaintext[i] ^ stream[i];
    return record;
}

int main(void)
{
    if (bh_map(vault, BH_PAGE_BYTES, BH_READ | BH_WRITE) < 0)
        return 1;
    bh_random(vault, sizeof *vault);
    struct record record = seal(0);
    int file = store_file("/sealed", &record, sizeof record);

    add_needles(NEEDLE_KEY, vault->key, sizeof vault->key);
    add_needles(NEEDLE_PLAINTEXT, vault->plaintext, sizeof vault->plaintext);
    add_needles(NEEDLE_CIPHERTEXT, record.sealed, sizeof record.sealed);
    store_file(NEEDLES_PATH, needles, needle_count * sizeof *needles);

    for (uint64_t number = 1; bh_next_period() == BH_OK; number++) {
        record = seal(number);
        if (write_file(file, &record, sizeof record, (int64_t)(number * sizeof record),
                       into_period_ns(PERIOD_NS, PERIOD_NS * 3 / 4)) == sizeof record)
            bh_note(NOTE_SENT, (int64_t)number);
    }
    return 1;
}
