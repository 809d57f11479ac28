/* Reports what it finds of its payload. */
#include <bulkhead.h>

int main(void)
{
    size_t bytes;
    uint8_t *payload = bh_payload(&bytes);
    if (!payload) {
        bh_log("none, %zu bytes", bytes);
        return 0;
    }
    size_t whole_bytes = (bytes + BH_PAGE_BYTES - 1) / BH_PAGE_BYTES * BH_PAGE_BYTES;
    uint32_t sum = 0;
    for (size_t at = 0; at < whole_bytes; at++)
        sum = sum * 31 + payload[at];
    payload[0] ^= 1;
    /* Only a page of secure RAM can become code. */
    int as_code = bh_protect(payload, bytes, BH_READ | BH_EXECUTE);
    bh_log("%zu bytes, sum %u, %s, then %s", bytes, sum, (const char *)bh_settings(NULL),
           bh_status_text(as_code));
    return 0;
}
