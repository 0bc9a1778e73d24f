/* etiquette.h: how files are touched in a folder that other programs use too.
 * Calls block on the disk. */
#pragma once

#include "base/error.h"

/* Takes the lock of the file `name`, which by custom is the file `name`.lck. Returns 1 if it has,
 * and 0 if another program holds it. Theirs are empty; one with our mark is left from a crash. */
int etiquette_lock(int dir, const char *name, struct error *err);
void etiquette_unlock(int dir, const char *name);

/* Lets those who may use the folder use this file or folder of ours in it. */
void etiquette_share(int dir, const char *name);
