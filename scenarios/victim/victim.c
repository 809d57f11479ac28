/* Each job maps memory and opens a topic, and every fifth starts an enclave. It holds nothing in
 * between, so it depends on finding room each time. The kernel's trace has every refusal. */
#include <bulkhead.h>
#include <string.h>

enum { WORK_BYTES = 128 * 1024, JOBS_PER_ERRAND = 5 };

static uint8_t *const work = (uint8_t *)0x400000;

static void use_topic(uint32_t job)
{
    struct bh_topic notes;
    if (bh_advertise(&notes, "victim-notes") == BH_OK) {
        bh_publish(&notes, &job, sizeof job);
        bh_topic_close(&notes);
    }
}

int main(void)
{
    for (uint32_t job = 0; bh_next_period() == BH_OK; job++) {
        bool mapped = bh_map(work, WORK_BYTES, BH_READ | BH_WRITE) == BH_OK;
        if (mapped)
            memset(work, 1, WORK_BYTES);
        use_topic(job);
        if (job % JOBS_PER_ERRAND == 0)
            bh_start("errand", 0); /* The load goes on behind this enclave's jobs. */
        if (mapped)
            bh_unmap(work, WORK_BYTES);
    }
    return 1;
}
