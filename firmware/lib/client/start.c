/* Where a client begins and ends, and which memory is its own. Of all that Linux would put on a new
 * process's stack, it takes only the command's words from Linux. */
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "abi/image.h"
#include "lib/client/client.h"

enum { MOST_WORDS = 64, AUXILIARY_WORDS = 6, CANARY_BYTES = 16, BAD_COMMAND_STATUS = 126 };

extern uint8_t client_data_start[], client_data_end[];

/* entry.S, where the type that the program gives its `main` does not matter. */
_Noreturn void run_main(int count, char **words);

static size_t settings_bytes;

static bool is_within(uintptr_t first, size_t bytes, uintptr_t start, uintptr_t end)
{
    return first >= start && first <= end && bytes <= end - first;
}

bool is_own(const void *buffer, size_t bytes, bool writes)
{
    uintptr_t first = (uintptr_t)buffer;
    uintptr_t start = writes ? (uintptr_t)client_data_start : BH_PROGRAM_START;
    return is_within(first, bytes, start, (uintptr_t)client_data_end) ||
           is_within(first, bytes, BH_STACK_START, BH_SEED_START) || !bytes ||
           (!writes &&
            is_within(first, bytes, BH_SETTINGS_START, BH_SETTINGS_START + settings_bytes));
}

/* Returns how many words there are. */
static int take_command(char **words)
{
    static char text[EXCHANGE_COMMAND_BYTES + 1];
    int64_t bytes = ask(EXCHANGE_COMMAND, 0, 0, 0);
    if (bytes < 1 || bytes > EXCHANGE_COMMAND_BYTES) {
        bh_log("a client's command is 1 to %d bytes long", EXCHANGE_COMMAND_BYTES);
        client_exit(BAD_COMMAND_STATUS);
    }
    memcpy(text, EXCHANGE->data, (size_t)bytes);
    int count = 0;
    for (char *word = text; word < text + bytes; word += strlen(word) + 1) {
        if (count == MOST_WORDS) {
            bh_log("a client's command has at most %d words", MOST_WORDS);
            client_exit(BAD_COMMAND_STATUS);
        }
        words[count++] = word;
    }
    return count;
}

__attribute__((used)) _Noreturn void client_start(uint64_t attached_sizes)
{
    /* The words, an empty environment and the auxiliary vector, each with a zero at its end. */
    static char *vector[MOST_WORDS + 2 + AUXILIARY_WORDS];
    static uint8_t canary[CANARY_BYTES];
    settings_bytes = (uint32_t)attached_sizes;
    int count = take_command(vector);
    bh_random(canary, sizeof canary);
    uintptr_t auxiliary[AUXILIARY_WORDS] = {AT_PAGESZ, BH_PAGE_BYTES, AT_RANDOM, (uintptr_t)canary};
    memcpy((void *)&vector[count + 2], auxiliary, sizeof auxiliary);
    run_main(count, vector);
}

void client_exit(int status)
{
    EXCHANGE->exit_status = status;
    kernel_exit(status);
}

void bh_exit(int status)
{
    exit(status);
}

const void *bh_settings(size_t *bytes)
{
    if (bytes)
        *bytes = settings_bytes;
    return settings_bytes ? (const void *)BH_SETTINGS_START : NULL;
}
