/* smash SYMBOL...: has the faulty driver return to each in turn. */
#include "../../scenarios/hostile/drivers/abuse.h"

enum { NOTE_AIMED = 236 };

/* The buffer, and the frame record of the caller, whose frame is the first on its stack. */
enum { WORDS = FAULTY_COMMAND_BYTES / sizeof(uint64_t) + 2 };

int main(int count, char *words[])
{
    for (int index = 1; index < count; index++) {
        uint64_t command[WORDS] = {[WORDS - 1] = address_of(words[index])};
        await_driver();
        bh_note(NOTE_AIMED, (int64_t)command[WORDS - 1]);
        write_field("command", command, sizeof command);
    }
    return 0;
}
