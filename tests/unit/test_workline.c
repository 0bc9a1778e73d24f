#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "protocol/workfile.h"
#include "tests/support/support.h"

#define ID "0123456789ABCDEF0123456789ABCDEF"

static struct workline parsed(const char *text)
{
    struct workline line;
    struct error err = {0};
    if (workline_parse(text, &line, &err) != 1)
        fail_msg("%s: %s", text, err.text);
    return line;
}

static void assert_round_trip(const struct workline *line)
{
    char text[WORKLINE_MAX];
    workline_format(line, text);
    struct workline again = parsed(text);
    if (memcmp((const char *)line, (const char *)&again, sizeof again) != 0)
        fail_msg("%s parses to another job", text);
}

static void lines_get_their_usual_spelling(void **state)
{
    static const char *const cases[][2] = {
        {"2", "PRP=1,2,2,-1"},
        {" m3 \r\n", "PRP=1,2,3,-1"},
        {"Test=2", "Test=2"},
        {"\xEF\xBB\xBFprp = " ID " , 127 # mine", "PRP=" ID ",1,2,127,-1"},
        {"PRP=0,FFT2=4M,EXT=x,1,2,127,-1,70.5,1.3,0,5", "PRP=N/A,1,2,127,-1,70.5,1.3"},
        {"PRPDC=1,2,127,-1,0,0,3,4", "PRPDC=1,2,127,-1,0,0,3,4"},
        {"PRP=1,2,29,-1, \" 0233, 1103\"", "PRP=1,2,29,-1,\"233,1103\""},
        {"PRP=1,2,29,-1,\"\"", "PRP=1,2,29,-1"},
        {"b2=3e4 , B1=1000 ; PRP=n/a,1,2,127,-1,60,2", "B1=1000,B2=30000;PRP=N/A,1,2,127,-1,60,2"},
        {"DoubleCheck=127,60,0", "DoubleCheck=127,60,0"},
        {"factor=spare,M1000003,50.0,51 \\\\ x", "Factor=N/A,1000003,50,51"},
        {"Factor=1000003,50", "Factor=1000003,50,60"},
        {"Factor=29,1,20,\"233\"", "Factor=29,1,20,\"233\""},
        {"Pfactor=127,60,1", "Pfactor=1,2,127,-1,60,1"},
        {"B1=100;PFactor=127", "Pminus1=1,2,127,-1,100,0"},
        {"Pminus1=1,2,127,-1,100,5000000000,0,300", "Pminus1=1,2,127,-1,100,5000000000,0,300"},
        {"CERT=" ID ",1,2,127,-1,10", "Cert=" ID ",1,2,127,-1,10"},
        {"Pminus1=1,2,86243,-1,50000,3000000,1000000",
         "Pminus1=1,2,86243,-1,50000,3000000,0,1000000"},
        {"Pminus1=N/A,1,2,1234117,-1,1000000,1,71",
         "Pminus1=N/A,1,2,1234117,-1,1000000,1000000,71"},
        {"PRP=,1,2,127,-1,77,0", "PRP=N/A,1,2,127,-1,77,0"},
        {"Test=,127", "Test=N/A,127"},
        {"PRP=N/A,1,2,127,-1,77", "PRP=N/A,1,2,127,-1,77,0"},
        {"Pfactor=N/A,1,2,127,-1,74", "Pfactor=N/A,1,2,127,-1,74,0"},
        {"Pfactor=1,2,127,-1", "Pfactor=1,2,127,-1,0,0"},
        {"Pfactor=127,74", "Pfactor=1,2,127,-1,74,0"},
        {"PRP=N/A,127,77,2", "PRP=N/A,1,2,127,-1,77,2"},
        {"PRPDC=127,77", "PRPDC=1,2,127,-1,77,0"},
        {"DoubleCheck=N/A,1,2,127,-1", "DoubleCheck=N/A,127"},
        {"Test=" ID ",1,2,127,-1,70,0", "Test=" ID ",127,70,0"},
        {"AdvancedTest=86243", "Test=86243"},
        {"Factor=2024-01-batch,1000003,69,70", "Factor=N/A,1000003,69,70"},
        {"Factor=2024,1000003,69,70", "Factor=N/A,1000003,69,70"},
        {"Factor=the-spare-card-in-the-top-slot,1000003,69,70", "Factor=N/A,1000003,69,70"},
        {"B1=500,B2=30000;PRP=1,2,2239,-1", "B1=500,B2=30000;PRP=1,2,2239,-1,0,1"},
        {"B1=500,B2=1;Test=2239,20,1", "B1=500,B2=500;Test=2239,20,0"},
        {"[Worker #1]Test=127\u00A0\x1A", "Test=127"},
        {"ECM=1,2,1001,-1,100", "ECM2=1,2,1001,-1,100,0,100"},
        {"ECM=1,2,11,-1,100,0,1,23", "ECM2=1,2,11,-1,100,0,1,23"},
        {"ECM=1,2,127,-1,100", "ECM2=1,2,127,-1,100,0,100"},
        {"ECM=1,2,127,-1,5e4,5e6,3,0", "ECM2=1,2,127,-1,50000,5000000,3"},
        {"ECM=1,2,1123,-1,10337,41897,9,13488386679529262989",
         "ECM2=1,2,1123,-1,10337,41897,1,13488386679529262989"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char text[WORKLINE_MAX];
        struct workline line = parsed(cases[i][0]);
        workline_format(&line, text);
        assert_string_equal(text, cases[i][1]);
        assert_round_trip(&line);
    }
}

static void refusals_name_the_cause_and_hide_the_id(void **state)
{
    static const char *const cases[][2] = {
        {"PRP=" ID ",1,2,1001,-1", "1001 is not prime"},
        {"ECM=1,2,1,-1,100", "1 is not prime"},
        {"ECM=1,2,21,-1,100", "a repeated factor"},
        {"ECM=1,2,4933,-1,250000,0,400,29599", "known factors go in quotes"},
        {"Test=1", "1 is not prime"},
        {"Test=-7", "not a positive whole number"},
        {"Test=18446744073709551629", "above the limit"},
        {"PRP=1,2,127", "too few or too many"},
        {"Test=1,2,127,1", "not a Mersenne number"},
        {"PRP=1,2,29,-1,233", "go in quotes"},
        {"Pminus1=1,2,127,-1,500,900,1000", "start of stage 2"},
        {"PRP=3,2,127,-1", "not a Mersenne number"},
        {"Factor=127,20,20", "must be below"},
        {"Factor=127,20.5,30", "not a whole number"},
        {"Factor=127,73,76,77", "too few or too many"},
        {"Factor=127,50", "usual target, 44"},
        {"Factor=127,1,2Factor=131,1,2", "run together"},
        {"Factor=" ID "0,127,1,2", "33 characters"},
        {"PRP=" ID, "too few or too many"},
        {"Test=127," ID, "not a number"},
        {"PRP=1,2,29,-1,\"239\"", "239 does not divide"},
        {"PRP=1,2,29,-1,\"233,233\"", "repeated"},
        {"PRP=1,2,11,-1,\"23,89\"", "nothing is left"},
        {"PRP=1,2,29,-1,\"233", "cut short"},
        {"PRP=1,2,127,-1,60,nan", "not a number"},
        {"Factor=127,1,-62", "is negative"},
        {"PRP=1,2,127,-1,60,0,2,1", "base 2"},
        {"Pminus1=1,2,127,-1,500,100", "swapped"},
        {"B1=5;Factor=127,1,2", "takes no bounds"},
        {"Cert=N/A,1,2,127,-1,5", "needs an assignment id"},
        {"PRPCF=127", "\"PRPCF\" is unknown"},
        {"PRP=\x1b[2J", "character 5 is not printable"},
        {"PRP=1,2,127,\xE2\x80\x93 1", "character 13 is not printable"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct workline line;
        struct error err = {0};
        if (workline_parse(cases[i][0], &line, &err) != -1 || !strstr(err.text, cases[i][1]))
            fail_msg("%s gave: %s", cases[i][0], err.text);
        assert_int_equal(err.kind, ERROR_INPUT);
        assert_null(strstr(err.text, ID));
    }
}

static void long_lines_are_refused(void **state)
{
    struct workline line;
    struct error err;
    char *text = memory_printf("Test=%0*d", WORKLINE_MAX, 127);
    assert_int_equal(workline_parse(text, &line, &err), -1);
    assert_non_null(strstr(err.text, "limit of 4095"));
    free(text);

    text = memory_printf("PRP=1,2,127,-1,\"3%0*d\"", KNOWN_FACTORS_MAX, 1);
    assert_int_equal(workline_parse(text, &line, &err), -1);
    assert_non_null(strstr(err.text, "limit of 2046"));
    free(text);
}

static void target_bits_step_just_above_each_threshold(void **state)
{
    assert_int_equal(workline_target_bits(1000000), 44);
    assert_int_equal(workline_target_bits(1000001), 60);
    assert_int_equal(workline_target_bits(120000000), 76);
    assert_int_equal(workline_target_bits(120000001), 77);
    assert_int_equal(workline_target_bits(5000000029), 86);
}

/* Passes over comments and blank lines, as each reader of work files does. */
static int next_job(struct lines *file, struct workline *line, struct error *err)
{
    for (;;) {
        char *text = NULL;
        int rc = lines_next(file, &text, err);
        if (rc <= 0)
            return rc;
        rc = workline_parse(text, line, err);
        free(text);
        if (rc != 0)
            return rc;
    }
}

static void a_bad_line_of_a_file_costs_no_other(void **state)
{
    static const char text[] = "\xEF\xBB\xBF[Worker #1]\r\nTest=3\r\n\r\n; caf\xE9\nTest=4\r"
                               "Test=5\nTest=7\0x\n  \t\nTest=11";
    static const int expected[][3] = {{1, 2, 3}, {-1, 5}, {1, 6, 5}, {-1, 7}, {1, 9, 11}, {0, 9}};
    struct lines file = {.rest = text, .size = sizeof text - 1};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        struct workline line;
        struct error err;
        assert_int_equal(next_job(&file, &line, &err), expected[i][0]);
        assert_int_equal(file.number, expected[i][1]);
        if (expected[i][0] == 1)
            assert_int_equal(line.exponent, expected[i][2]);
    }
}

static void whatever_parses_survives_being_written(void **state)
{
    static const char *const seeds[] = {
        ("B1=100,B2=3000;PRP=" ID ",1,2,29,-1,60,1.3,3,5,\"233\""),
        "Pminus1=N/A,1,2,127,-1,100,5000,60,300",
        "Pfactor=0,1,2,127,-1,60,2",
        "DoubleCheck=127,60,0",
        "Factor=M127,10,20",
    };
    static const char alphabet[] = "0123456789,,,.e-=;\" ";
    unsigned seed = 1, accepted = 0;
    for (int round = 0; round < 50000; round++) {
        char text[128];
        int length = snprintf(text, sizeof text, "%s", seeds[round % COUNT_OF(seeds)]);
        for (int edits = 1 + rand_r(&seed) % 3; edits; edits--)
            text[rand_r(&seed) % length] = alphabet[rand_r(&seed) % sizeof alphabet];
        struct workline line;
        struct error err;
        if (workline_parse(text, &line, &err) == 1) {
            assert_round_trip(&line);
            accepted++;
        }
    }
    assert_in_range(accepted, 1000, 49000);
}

static void assert_number(const json_t *expected, const char *key, double value)
{
    double wanted = json_number_value(json_object_get(expected, key));
    if (wanted != value)
        fail_msg("line %lld: %s is %g, not %g",
                 json_integer_value(json_object_get(expected, "line")), key, value, wanted);
}

static void assert_as_expected(const struct workline *line, const json_t *expected)
{
    static const char *const kinds[] = {"tf", "pfactor", "prp", "ll", "cert", "ecm"};
    bool is_pminus1 = line->type == WORK_PM1 && line->b1 && line->tests_saved == 0;
    assert_string_equal(is_pminus1 ? "pminus1" : kinds[line->type],
                        json_string_value(json_object_get(expected, "kind")));
    const char *id = json_string_value(json_object_get(expected, "aid"));
    assert_string_equal(line->assignment_id, id ? id : "");
    assert_int_equal(line->may_reserve, json_is_true(json_object_get(expected, "reserve")));
    assert_int_equal(line->double_check, json_is_true(json_object_get(expected, "double_check")));

    assert_number(expected, "exponent", line->exponent);
    assert_number(expected, "factored_bits", line->factored_bits);
    assert_number(expected, "bit_lo", line->bit_lo);
    if (json_is_null(json_object_get(expected, "bit_hi")))
        assert_int_equal(line->bit_hi, workline_target_bits(line->exponent));
    else
        assert_number(expected, "bit_hi", line->bit_hi);
    if (line->type == WORK_LL)
        assert_int_equal(line->tests_saved == 0,
                         json_is_true(json_object_get(expected, "pm1_done")));
    else
        assert_number(expected, "tests_saved", line->tests_saved);
    assert_number(expected, "b1", line->b1);
    assert_number(expected, "b2", line->b2);
    assert_number(expected, "b2_start", line->b2_start);
    assert_number(expected, "base", line->base);
    assert_number(expected, "residue_type", line->residue_type);
    assert_number(expected, "squarings", line->squarings);
    assert_number(expected, "curves", line->curves);

    char factors[KNOWN_FACTORS_MAX] = "";
    size_t i, used = 0;
    json_t *factor;
    json_array_foreach (json_object_get(expected, "known_factors"), i, factor)
        used += snprintf(factors + used, sizeof factors - used, "%s%s", i ? "," : "",
                         json_string_value(factor));
    assert_string_equal(workline_known_factors(line), factors);
}

static void reference_lines_parse_as_expected(void **state)
{
    FILE *lines = test_shared_file("worktodo/ordinary.txt");
    FILE *answers = test_shared_file("worktodo/expected.jsonl");
    unsigned jobs = 0;
    for (char text[WORKLINE_MAX]; fgets(text, sizeof text, lines);) {
        json_t *expected = json_loadf(answers, JSON_DISABLE_EOF_CHECK, NULL);
        assert_non_null(expected);
        struct workline line;
        struct error err;
        if (json_object_get(expected, "exponent")) {
            line = parsed(text);
            assert_as_expected(&line, expected);
            assert_round_trip(&line);
            jobs++;
        } else {
            assert_int_equal(workline_parse(text, &line, &err), 0);
        }
        json_decref(expected);
    }
    assert_true(jobs > 0);
    fclose(lines);
    fclose(answers);
}

static void reference_near_misses_are_refused(void **state)
{
    FILE *lines = test_shared_file("worktodo/refused.txt");
    unsigned refused = 0;
    for (char text[WORKLINE_MAX]; fgets(text, sizeof text, lines);) {
        struct workline line;
        struct error err;
        int expected = strchr("#\n", text[0]) ? 0 : -1;
        if (workline_parse(text, &line, &err) != expected)
            fail_msg("%s", text);
        refused -= expected;
    }
    assert_true(refused > 0);
    fclose(lines);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_get_their_usual_spelling),
        cmocka_unit_test(refusals_name_the_cause_and_hide_the_id),
        cmocka_unit_test(long_lines_are_refused),
        cmocka_unit_test(target_bits_step_just_above_each_threshold),
        cmocka_unit_test(a_bad_line_of_a_file_costs_no_other),
        cmocka_unit_test(whatever_parses_survives_being_written),
        cmocka_unit_test(reference_lines_parse_as_expected),
        cmocka_unit_test(reference_near_misses_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
