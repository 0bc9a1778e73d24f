#include "daemon/primenet/authorities.h"

#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"

static const char *const system_bundles[] = {
    "/etc/ssl/certs/ca-certificates.crt", /* Debian, Ubuntu, Arch */
    "/etc/pki/tls/certs/ca-bundle.crt",   /* Fedora, RHEL */
    "/etc/ssl/ca-bundle.pem",             /* SUSE */
};

static char *archives_bundle(void)
{
    char *program = realpath("/proc/self/exe", NULL);
    if (!program)
        return NULL;
    char *bundle = memory_printf("%s/../share/owld/authorities.pem", dirname(program));
    free(program);
    if (access(bundle, R_OK) == 0)
        return bundle;
    free(bundle);
    return NULL;
}

char *authorities_in_place_of(const char *built_in)
{
    if (!built_in || access(built_in, R_OK) == 0)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(system_bundles); i++)
        if (access(system_bundles[i], R_OK) == 0)
            return memory_printf("%s", system_bundles[i]);
    return archives_bundle();
}
