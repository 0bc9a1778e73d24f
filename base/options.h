/* options.h: a command line, read and explained from one table. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

enum exit_status { EXIT_DONE, EXIT_FAILED, EXIT_USAGE };

/* The arguments of an option that may be repeated. */
struct option_list {
    const char **arguments;
    size_t count;
};

/* A table of these ends with a zeroed one. */
struct option_spec {
    const char *name;     /* without its dashes */
    const char *argument; /* "FILE"; NULL for a flag */
    const char *help;
    const char **text;        /* receives the argument, */
    bool *flag;               /* or is set by the flag, */
    struct option_list *list; /* or gathers the arguments */
};

/* Options and operands may come in any order. Moves the operands to the front of argv, in place of
 * argv[0], and returns their count. For --help it prints `usage` and the table, and exits; for an
 * option that is not in the table it says so, and exits with EXIT_USAGE. */
int options_parse(int argc, char **argv, const char *usage, const struct option_spec *specs);

/* Says what is wrong with the command line, and exits with EXIT_USAGE. */
PRINTF_LIKE(1) _Noreturn void options_fail(const char *format, ...);

/* The argument of the option `name` as a number in [low, high], or exits as options_fail does. */
double options_number(const char *name, const char *text, double low, double high, bool whole);

/* Logs the error, and returns the exit status that suits its kind. */
int exit_status_for(const struct error *err);
