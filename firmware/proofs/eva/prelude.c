#include "prelude.h"

#ifdef __FRAMAC__
#include <__fc_builtin.h>
#else /* for clang-tidy, which does not read Frama-C's C library */
void Frama_C_make_unknown(char *memory, size_t bytes);
#endif

static unsigned turns_left;

uint64_t any_word(void)
{
    static volatile uint64_t unknown;
    return unknown;
}

void make_unknown(void *memory, size_t bytes)
{
    Frama_C_make_unknown(memory, bytes);
}

void allow_turns(unsigned turns)
{
    turns_left = turns;
}

int take_turn(void)
{
    //@ assert loop_is_bounded: turns_left > 0;
    turns_left--;
    return 0;
}
