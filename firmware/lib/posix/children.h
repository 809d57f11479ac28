/* The children that have not been waited for. Linux is believed only about one of these. */
#pragma once
#include <stdbool.h>

/* Keeps a place for a child that is about to begin. */
bool children_reserve(void);

/* Each fills the place. The first is false, and leaves it, for an id that cannot be a new child's.
 */
bool children_add_started(long id);
void children_add_ended(int id, int wait_status);

/* Whether it ended before its execve, so that Linux knows nothing of it. */
bool child_has_ended(int id);
