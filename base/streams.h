/* streams.h: the three standard streams. */
#pragma once

/* Call it first in main. If a stream is closed, the next file to be opened would take its number
 * and receive what is printed. This keeps the number taken, and any use of it still fails. */
void streams_reserve(void);
