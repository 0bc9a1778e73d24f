#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "daemon/config/hours.h"
#include "tests/support/support.h"

enum { HOUR = 3600, DAY = 24 * HOUR };

static struct hours parse(const char *text)
{
    struct hours hours = {0};
    struct error err;
    assert_ok(setting_hours(NULL, text, &hours, &err) == 0, &err);
    return hours;
}

static void periods_include_their_start_and_not_their_end(void **state)
{
    const struct hours hours = parse("22:00 - 06:30, 12-13");
    static const int inside[] = {0, 6 * HOUR + 1799, 12 * HOUR, 22 * HOUR, DAY - 1};
    static const int outside[] = {6 * HOUR + 1800, 12 * HOUR - 1, 13 * HOUR, 22 * HOUR - 1};
    for (size_t i = 0; i < COUNT_OF(inside); i++)
        assert_true(hours_include(&hours, inside[i]));
    for (size_t i = 0; i < COUNT_OF(outside); i++)
        assert_false(hours_include(&hours, outside[i]));
    assert_true(hours_share(&hours) == 9.5 / 24);
}

static void the_whole_day_has_several_spellings(void **state)
{
    static const char *const texts[] = {"", "0-24", "00:00-24:00", "0-12 12-0"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const struct hours hours = parse(texts[i]);
        assert_true(hours_share(&hours) == 1);
    }
}

static void anything_else_is_refused(void **state)
{
    static const char *const texts[] = {"22",      "22-",    "-6",       "8-8",   "24-0",
                                        ",",       "8-25",   "8:60-9",   "8:5-9", "8.30-9.5",
                                        "0-24:01", "10pm-6", "2200-0600"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct hours hours = {0};
        struct error err;
        assert_int_equal(setting_hours(NULL, texts[i], &hours, &err), -1);
        assert_non_null(strstr(err.text, "such as 22:00-06:30"));
    }
}

static void finish_times_agree_with_counting_second_by_second(void **state)
{
    const struct hours hours = parse("22:00-06:30, 12:01-12:02");
    unsigned seed = 1;
    for (int i = 0; i < 100; i++) {
        const int now = rand_r(&seed) % DAY;
        const int work = i % 2 ? 1 + rand_r(&seed) % DAY : 511 * 60 * (1 + i % 3);
        int elapsed = 0;
        for (int done = 0; done < work; elapsed++)
            done += hours_include(&hours, (now + elapsed) % DAY);
        assert_true(fabs(hours_stretch(&hours, now, work) - elapsed) < 1e-6);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(periods_include_their_start_and_not_their_end),
        cmocka_unit_test(the_whole_day_has_several_spellings),
        cmocka_unit_test(anything_else_is_refused),
        cmocka_unit_test(finish_times_agree_with_counting_second_by_second),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
