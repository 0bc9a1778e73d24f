#include "base/options.h"

#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"

enum { OPTIONS_MAX = 32, FIRST_SPEC = 256 };

static _Noreturn void print_help(const char *usage, const struct option_spec *specs)
{
    printf("%s\n\nOptions:\n", usage);
    for (const struct option_spec *spec = specs; spec->name; spec++) {
        char form[64];
        snprintf(form, sizeof form, "%s %s", spec->name, spec->argument ? spec->argument : "");
        printf("  --%-18s %s\n", form, spec->help);
    }
    printf("  --%-18s %s\n", "help", "show this help");
    exit(EXIT_DONE);
}

static void append(struct option_list *list, const char *argument)
{
    list->arguments = memory_grow(list->arguments, list->count, sizeof *list->arguments);
    list->arguments[list->count++] = argument;
}

int options_parse(int argc, char **argv, const char *usage, const struct option_spec *specs)
{
    struct option table[OPTIONS_MAX + 2] = {{"help", no_argument, NULL, 'h'}};
    for (int i = 0; i < OPTIONS_MAX && specs[i].name; i++)
        table[i + 1] =
            (struct option){specs[i].name, specs[i].argument != NULL, NULL, FIRST_SPEC + i};

    optind = 0;
    for (int found; (found = getopt_long(argc, argv, ":h", table, NULL)) != -1;) {
        if (found == 'h')
            print_help(usage, specs);
        if (found == ':')
            options_fail("%s needs a value", argv[optind - 1]);
        if (found == '?' && optopt > 0 && optopt < FIRST_SPEC)
            options_fail("unknown option -%c", optopt);
        if (found == '?')
            options_fail("unknown option %s", argv[optind - 1]);
        const struct option_spec *spec = &specs[found - FIRST_SPEC];
        if (spec->list)
            append(spec->list, optarg);
        else if (spec->argument)
            *spec->text = optarg;
        else
            *spec->flag = true;
    }
    int operands = argc - optind;
    memmove(argv, argv + optind, (size_t)(operands + 1) * sizeof *argv);
    return operands;
}

void options_fail(const char *format, ...)
{
    struct error err;
    va_list args;
    va_start(args, format);
    vsnprintf(err.text, sizeof err.text, format, args);
    va_end(args);
    log_error("%s: %s; try --help", program_invocation_short_name, err.text);
    exit(EXIT_USAGE);
}

double options_number(const char *name, const char *text, double low, double high, bool whole)
{
    char *end = NULL;
    double value = strtod(text, &end);
    if (end == text || *end || !(value >= low && value <= high) || (whole && value != floor(value)))
        options_fail("--%s takes a %snumber from %.15g to %.15g, not \"%s\"", name,
                     whole ? "whole " : "", low, high, text);
    return value;
}

int exit_status_for(const struct error *err)
{
    log_error("%s: %s", program_invocation_short_name, err->text);
    return err->kind == ERROR_INPUT ? EXIT_USAGE : EXIT_FAILED;
}
