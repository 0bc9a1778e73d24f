#include <fnmatch.h>
#include <stdlib.h>

#include "daemon/primenet/authorities.h"
#include "tests/support/support.h"

#define DEBIAN "/etc/ssl/certs/ca-certificates.crt"
#define FEDORA "/etc/pki/tls/certs/ca-bundle.crt"
#define ARCHIVE "/*/tests/../share/owld/authorities.pem"

static const char *files; /* a pattern for those that the host has */

int __wrap_access(const char *path, int mode)
{
    return fnmatch(files, path, FNM_EXTMATCH) == 0 ? 0 : -1;
}

static void assert_chooses(const char *present, const char *expected)
{
    files = present;
    char *chosen = authorities_in_place_of(DEBIAN);
    assert_int_equal(fnmatch(expected, chosen ? chosen : "libcurl's", 0), 0);
    free(chosen);
}

static void the_hosts_own_bundle_comes_before_the_archives(void **state)
{
    assert_chooses("*", "libcurl's");
    assert_chooses("@(" FEDORA "|" ARCHIVE ")", FEDORA);
    assert_chooses(ARCHIVE, ARCHIVE);
    assert_chooses("", "libcurl's");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_hosts_own_bundle_comes_before_the_archives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
