/* owld: picks the command. With none, it is the daemon. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/self.h"
#include "base/streams.h"
#include "daemon/commands/commands.h"

static const struct command {
    const char *name, *summary;
    int (*main)(int argc, char **argv);
} commands[] = {
    {"run", "run just the given jobs, offline, and print their results", command_run},
    {"bench", "time real work on one device", command_bench},
    {"verify", "verify a proof file", command_verify},
    {"devices", "list the devices, or say why no GPU shows", command_devices},
    {"selftest", "check each device against known answers", command_selftest},
};

static int serve(int argc, char **argv)
{
    char usage[1024] =
        "Usage: owld [OPTION]...\n"
        "       owld COMMAND [ARGUMENT]...\n\n"
        "Hunts Mersenne primes on every GPU, in the foreground; owlctl controls it.\n\n"
        "Commands, each with its own --help:";
    for (size_t i = 0, used; i < COUNT_OF(commands); i++) {
        used = strlen(usage);
        snprintf(usage + used, sizeof usage - used, "\n  %-10s %s", commands[i].name,
                 commands[i].summary);
    }
    return command_serve(argc, argv, usage);
}

int main(int argc, char **argv)
{
    streams_reserve();
    self_remember(argc, argv);
    if (argc < 2 || argv[1][0] == '-')
        return serve(argc, argv);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].main(argc - 1, argv + 1);
    options_fail("unknown command \"%s\"", argv[1]);
}
