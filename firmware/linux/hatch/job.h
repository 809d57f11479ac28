/* Starts the hatch's job in a session of its own, with a pipe or a terminal for each stream. */
#pragma once
#include <sys/types.h>

#include "hatch.h"

/* `ends` become our side of each stream, which never blocks, or -1 where there is none. */
pid_t job_start(struct hatch *hatch, int ends[HATCH_STREAMS]);
