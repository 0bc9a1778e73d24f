#include <stdlib.h>

#include "base/memory.h"
#include "daemon/commands/redact.h"
#include "tests/support/support.h"

static void assert_redacts(struct identity identity, const char *text, const char *expected)
{
    char *redacted = redact(text, &identity);
    assert_string_equal(redacted, expected);
    free(redacted);
}

static const struct identity ann = {"barn7.example.org", "ann", "/opt/homes/Ann Lee"};

static void what_is_personal_goes(void **state)
{
    static const char *const cases[][2] = {
        {"/opt/homes/Ann Lee/.cache/pocl/k.cl:3:1: error", "<path>:3:1: error"},
        {"create /scratch/lee/owld-selftest-1: no room", "create <path>: no room"},
        {"in '/mnt/x/y', (/tmp/z)", "in '<path>', (<path>)"},
        {"ann@barn7, ANN on BARN7.example.org", "<user>@<host>, <user> on <host>"},
        {"Linux 6.1-barn7", "Linux 6.1-<host>"},
        {"/usr/local/ann/lib.so", "/usr/local/<user>/lib.so"},
        {"UUID 'GPU-a3a3a3a3-A3A3-a3a3-a3a3-a3a3a3a3a3a3'", "UUID 'GPU-<uuid>'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_redacts(ann, cases[i][0], cases[i][1]);
}

static void what_a_reader_needs_stays(void **state)
{
    static const char *const texts[] = {
        "cannot anneal barn77",
        "203 us/it",
        "M61/2.2.1.4,4x1/2.4.1.4",
        "a / b /",
        "no /dev/kfd or /etc/OpenCL/vendors",
        "it gave cbb463ae677490a4",
        "",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_redacts(ann, texts[i], texts[i]);
    assert_redacts((struct identity){"", "owld", "/"}, "owld 1.0 / x", "owld 1.0 / x");
    assert_redacts((struct identity){0}, "owld in /home/x", "owld in <path>");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_personal_goes),
        cmocka_unit_test(what_a_reader_needs_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
