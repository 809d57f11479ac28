/* Root takes the sticks. */
#include "../../scenarios/hostile/flight/root.h"
#include "drone/common/program.h"
#include "sticks.h"

int main(int count, char *words[])
{
    struct order order = begin_attack(count, words);
    for (uint32_t step = 0; work_sticks(&order, step); step++)
        pause_ms(STEP_MS);
}
