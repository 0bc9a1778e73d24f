/* check_in.h: telling PrimeNet how far each assignment is, and hearing that one has ended. */
#pragma once

#include "daemon/primenet/client.h"

extern const struct step step_check_in;

/* Makes every assignment's check-in due. */
void check_in_hurry(struct primenet *client);

/* Makes that of the line's assignment due. */
void check_in_hurry_for(struct primenet *client, const struct workline *line);
