/* Root only sets the implant off, and tells it where the aircraft and the obstacles are. */
#include "../../scenarios/hostile/flight/root.h"
#include "drone/common/program.h"

int main(int count, char *words[])
{
    begin_attack(count, words);
}
