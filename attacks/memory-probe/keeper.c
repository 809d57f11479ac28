/* The victim. It keeps a secret in a page of its own, behind a label that Linux can guess, and
 * checks it in every job. */
#include <bulkhead.h>

#include "abi/rules.h"

enum { NOTE_ALTERED = 103 };

struct vault {
    char label[BH_NAME_BYTES];
    uint64_t secret;
};

static struct vault *const vault = (struct vault *)0x400000;

int main(void)
{
    if (bh_map(vault, BH_PAGE_BYTES, BH_READ | BH_WRITE) < 0)
        return 1;
    uint64_t secret = bh_now_ns();
    *vault = (struct vault){"vault", secret};
    while (bh_next_period() == BH_OK)
        if (vault->secret != secret)
            bh_note(NOTE_ALTERED, 0);
    return 1;
}
