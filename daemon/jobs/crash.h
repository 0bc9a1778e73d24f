/* crash.h: finding the job that keeps crashing the process, as by a bug in a driver's compiler.
 * Otherwise each restart would take it up again, and no GPU would get anything done. */
#pragma once

#include <stdbool.h>

/* From now on a crash leaves a mark in the folder that its thread is working for. Call it before
 * the drivers are loaded and again after, as one that uses LLVM puts in its own handlers. */
void crash_watch(void);

/* Names that folder for the calling thread; -1 for none. */
void crash_set_folder(int dir);

/* Names one for the threads that have none, such as those that drive convoys. */
void crash_set_common_folder(int dir);

/* Returns whether the job in `folder`, under `dir`, has crashed the process twice, and if so
 * forgets that. It blocks on the disk. */
bool crash_take_blame(int dir, const char *folder);
