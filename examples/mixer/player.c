/* Stands in for the music, which comes from Linux and is not trusted to go on. */
#include "audio.h"

int main(void)
{
    return play_tone("music", 900);
}
