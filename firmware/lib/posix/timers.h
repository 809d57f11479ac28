/* alarm, setitimer and timer_create. The supervisor fires them, so Linux cannot hold one back. */
#pragma once
#include <stdint.h>

/* Sends the signals that are due, and returns when the next one is. */
uint64_t timers_fire(uint64_t now_ns);
