/* spool.h: standard error, written by a thread of its own, so that a pipe that nobody reads or a
 * disk that hangs holds up nobody else. Any thread may make these calls. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Until this is called, spool_put writes at once. The spool's thread calls tell_of_loss(count)
 * when it has caught up after losing that many texts. */
void spool_start(void (*tell_of_loss)(uint64_t count));

/* The text is lost if too much is waiting. Some room is kept for those that are urgent. */
void spool_put(const char *text, bool urgent);

/* Waits until all has been written, but no longer than this. */
void spool_flush(double seconds);

/* How many texts found no room or could not be written, since start-up. */
uint64_t spool_count_lost(void);
