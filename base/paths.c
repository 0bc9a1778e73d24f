#include "base/paths.h"

#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"

/* As XDG has it, a variable that is empty or relative counts as unset. */
static const char *directory_in(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value == '/' ? value : NULL;
}

static const char *home_directory(void)
{
    if (directory_in("HOME"))
        return directory_in("HOME");
    const struct passwd *user = getpwuid(getuid());
    return user ? user->pw_dir : ".";
}

static char *choose(const char *systemd, const char *xdg, const char *under_home, const char *file)
{
    if (directory_in(systemd))
        return memory_printf("%s%s", directory_in(systemd), file);
    if (directory_in(xdg))
        return memory_printf("%s/owld%s", directory_in(xdg), file);
    return memory_printf("%s/%s/owld%s", home_directory(), under_home, file);
}

char *path_of_config(void)
{
    return choose("CONFIGURATION_DIRECTORY", "XDG_CONFIG_HOME", ".config", "/owld.conf");
}

char *path_of_state(void)
{
    return choose("STATE_DIRECTORY", "XDG_STATE_HOME", ".local/state", "");
}

char *path_of_cache(void)
{
    return choose("CACHE_DIRECTORY", "XDG_CACHE_HOME", ".cache", "");
}

char *path_of_socket(void)
{
    return choose("RUNTIME_DIRECTORY", "XDG_RUNTIME_DIR", ".local/state", "/owld.sock");
}
