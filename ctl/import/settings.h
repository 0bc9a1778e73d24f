/* settings.h: what matters to an import in the settings of AutoPrimeNet, Prime95 and mfaktc. */
#pragma once

#include "ctl/import/session.h"

/* Gives their roles to the files that the settings name. */
void settings_assign_roles(struct inventory *inventory);

/* Whether a Prime95 in the file's folder tells PrimeNet its results by itself. */
bool settings_say_prime95_reports(struct inventory *inventory, const struct file *beside);

enum identity_choice { IDENTITY_UNDECIDED, IDENTITY_KEEP, IDENTITY_DROP };

/* Deals with the identity under which PrimeNet knows the computer. */
int settings_take(struct session *session, enum identity_choice choice, struct error *err);
