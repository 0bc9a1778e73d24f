#include "daemon/commands/commands.h"

int command_run(int argc, char **argv)
{
    options_parse(argc, argv, "Usage: owld run LINE...", (const struct option_spec[]){{0}});
    options_fail("run is not in this build");
}
