/* What Linux prepares for a turn, and checks after it. None of it is timed. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

/* Brings up loopback, and writes the file that read-file reads. */
bool stage_prepare(void);

/* Whether Linux may use core 1. */
bool stage_second_core(bool is_online);

/* Waits until no other thread of Linux's is runnable. False if one stays so. */
bool stage_quiet(void);

/* Whether the file of write-file holds its last pass, to the byte. It is then removed. */
bool stage_take_sink(void);

/* Starts the process that sends to tcp-server until it is killed. */
pid_t stage_client(void);
