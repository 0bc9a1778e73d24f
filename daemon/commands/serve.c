#include "daemon/commands/commands.h"

int command_serve(int argc, char **argv, const char *usage)
{
    options_parse(argc, argv, usage, (const struct option_spec[]){{0}});
    options_fail("the daemon is not in this build");
}
