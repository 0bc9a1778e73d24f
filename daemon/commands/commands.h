/* commands.h: the commands of owld. Each takes its own name in argv[0], and returns an exit_status.
 */
#pragma once

#include "base/options.h"

/* The daemon. `usage` opens its help. */
int command_serve(int argc, char **argv, const char *usage);

int command_run(int argc, char **argv);
int command_bench(int argc, char **argv);
int command_verify(int argc, char **argv);
int command_devices(int argc, char **argv);
int command_selftest(int argc, char **argv);
