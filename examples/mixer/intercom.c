/* Stands in for the cabin crew's microphone. */
#include "audio.h"

int main(void)
{
    return play_tone("intercom", 700);
}
