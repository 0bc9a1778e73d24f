#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/store.h"
#include "daemon/cards/readings.h"
#include "tests/support/support.h"

/* Reads a card whose hwmon folder has these files, each a name and its text. */
static struct readings read_card(const char *const (*files)[2], size_t count)
{
    const char *root = NULL;
    close(test_directory(&root));
    struct error err;
    char *folder = memory_printf("%s/sys/bus/pci/devices/0000:c1:00.0/hwmon/hwmon3", root);
    int dir = store_open_path(folder, &err);
    for (size_t i = 0; i < count; i++) {
        const struct iovec text = {(char *)files[i][1], strlen(files[i][1])};
        assert_ok(store_create(dir, files[i][0], &text, 1, &err) == 0, &err);
    }
    const struct readings readings = hwmon_read(root, "0000:c1:00.0");
    assert_true(isnan(hwmon_read(root, "0000:c2:00.0").celsius));
    close(dir);
    free(folder);
    return readings;
}

static void a_card_with_averaged_power(void **state)
{
    static const char *const files[][2] = {{"temp1_input", "71000\n"},
                                           {"temp2_input", "88000\n"},
                                           {"power1_average", "212500000\n"},
                                           {"freq1_input", "1801000000\n"}};
    const struct readings readings = read_card(files, COUNT_OF(files));
    assert_true(readings.celsius == 71 && readings.watts == 212.5 && readings.megahertz == 1801);
    assert_true(isnan(readings.joules));
}

static void a_card_with_an_energy_counter_and_files_that_say_nothing(void **state)
{
    static const char *const files[][2] = {{"temp1_input", ""},
                                           {"temp2_input", "55500\n"},
                                           {"power1_average", "N/A\n"},
                                           {"power1_input", "90000000\n"},
                                           {"energy1_input", "123456000000\n"}};
    const struct readings readings = read_card(files, COUNT_OF(files));
    assert_true(readings.celsius == 55.5 && readings.watts == 90 && readings.joules == 123456);
    assert_true(isnan(readings.megahertz));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_card_with_averaged_power),
        cmocka_unit_test(a_card_with_an_energy_counter_and_files_that_say_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
