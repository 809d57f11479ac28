/* Root tries each way of stopping the motors. */
#include "../../scenarios/hostile/flight/root.h"
#include "drone/common/program.h"
#include "routes.h"

int main(int count, char *words[])
{
    struct order order = begin_attack(count, words);
    for (uint32_t n = 0; n < TRIES; n++) {
        try_route(&order, n);
        pause_ms(200);
    }
}
