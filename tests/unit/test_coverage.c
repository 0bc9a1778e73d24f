/* The same work: what a job or a result leaves of a line. */
#include <string.h>

#include "base/memory.h"
#include "protocol/coverage.h"
#include "protocol/findings.h"
#include "tests/support/support.h"

#define ID_A "A0A0A0A0A0A0A0A0A0A0A0A0A0A0A001"
#define ID_B "B0B0B0B0B0B0B0B0B0B0B0B0B0B0B002"
#define SAME NULL

static struct workline line_of(const char *text)
{
    struct workline line;
    struct error err = {0};
    if (workline_parse(text, &line, &err) != 1)
        fail_msg("%s: %s", text, err.text);
    return line;
}

/* Single quotes stand for double ones. */
static json_t *result_of(const char *text)
{
    char copy[512];
    snprintf(copy, sizeof copy, "%s", text);
    for (char *c = copy; (c = strchr(c, '\''));)
        *c = '"';
    json_t *result = json_loads(copy, 0, NULL);
    assert_non_null(result);
    return result;
}

static void subtract(struct remainder *left, const char *other)
{
    if (*other == '{') {
        json_t *result = result_of(other);
        remainder_subtract_result(left, result);
        json_decref(result);
    } else {
        struct workline line = line_of(other);
        remainder_subtract_line(left, &line);
    }
}

struct example {
    const char *line, *others[2];
    const char *left; /* the lines, each followed by a space */
};

static void check(const struct example *examples, size_t count)
{
    for (const struct example *example = examples; example < examples + count; example++) {
        struct workline line = line_of(example->line), lines[REMAINDER_LINES_MAX];
        struct remainder left = remainder_of(&line);
        for (size_t i = 0; i < COUNT_OF(example->others) && example->others[i]; i++)
            subtract(&left, example->others[i]);

        char found[WORKLINE_MAX] = "", text[WORKLINE_MAX];
        size_t line_count = remainder_lines(&left, lines);
        for (size_t i = 0; i < line_count; i++) {
            workline_format(&lines[i], text);
            strcat(strcat(found, text), " ");
        }
        workline_format(&line, text);
        if (strcmp(found, example->left ? example->left : strcat(text, " ")) != 0)
            fail_msg("%s less %s leaves \"%s\"", example->line, example->others[0], found);
        assert_int_equal(left.covered == COVERS_NOTHING, example->left == SAME);
        assert_int_equal(left.covered == COVERS_ALL, line_count == 0);
    }
}

#define TF_RESULT(rest) "{'worktype':'TF','exponent':2239,'bitlo':42,'bithi':43," rest "}"

static void trial_factoring_is_covered_level_by_level(void **state)
{
    static const struct example examples[] = {
        {"Factor=2239,40,44", {"Factor=N/A,2239,40,44"}, ""},
        {"Factor=2239,40,44", {"Factor=2239,30,42", "Factor=2239,42,96"}, ""},
        {"Factor=2239,40,44", {"Factor=2239,40,41"}, "Factor=2239,41,44 "},
        {"Factor=2239,40,44", {"Factor=2239,44,45", "Factor=2243,40,44"}, SAME},
        {"Factor=2239,40,44", {"2239"}, SAME},
        {"Factor=" ID_A ",2239,40,44",
         {TF_RESULT("'status':'NF','aid':'" ID_B "'")},
         "Factor=" ID_A ",2239,40,42 Factor=" ID_A ",2239,43,44 "},
        {"Factor=2239,42,43", {TF_RESULT("'status':'F','rangecomplete':true")}, ""},
        {"Factor=2239,42,43", {TF_RESULT("'status':'F','rangecomplete':false")}, SAME},
    };
    check(examples, COUNT_OF(examples));
}

#define PM1(bounds) "Pminus1=1,2,2239,-1," bounds
#define PM1_RESULT(rest) "{'worktype':'PM1','status':'NF','exponent':1000003," rest "}"

static void pm1_is_covered_by_bounds_that_reach_as_far(void **state)
{
    static const struct example examples[] = {
        {PM1("500,30000"), {PM1("600,30000")}, ""},
        {PM1("500,30000"), {PM1("30000,30000")}, ""},
        {PM1("500,30000"), {PM1("499,90000"), PM1("900,29999")}, SAME},
        {PM1("500,30000"), {PM1("500,30000,0,29000"), "Pfactor=2239"}, SAME},
        {PM1("500,30000,0,29000"), {PM1("500,30000,0,20000")}, ""},
        {PM1("500,0"), {PM1("500,500")}, SAME},
        {PM1("500,0"), {PM1("500,0")}, ""},
        {PM1("500,30000,\"4183719099359\""), {PM1("500,30000")}, SAME},
        {"Pfactor=2239", {"PRP=1,2,2239,-1,20,2"}, ""},
        {"Pfactor=2239", {"PRP=1,2,2239,-1,20,0"}, SAME},
        {"Pfactor=1000003", {PM1_RESULT("'B1':5000,'B2':'100000'")}, ""},
        {"Pfactor=1000003", {PM1_RESULT("'b1':50")}, SAME},
        {"Pfactor=" ID_A ",1000003", {PM1_RESULT("'b1':50,'aid':'" ID_A "'")}, ""},
        {"Pfactor=" ID_A ",1000003", {PM1_RESULT("'b1':5000,'aid':'" ID_B "'")}, SAME},
        {"PRP=1,2,1000003,-1,60,2", {PM1_RESULT("'b1':5000")}, "PRP=1,2,1000003,-1,60,0 "},
        {"B1=500,B2=900;Test=2239", {PM1("500,30000")}, "Test=2239 "},
        {"B1=501;PRP=2239", {PM1("500,30000")}, SAME},
    };
    check(examples, COUNT_OF(examples));
}

#define PRP_RESULT(rest) "{'worktype':'PRP-3','status':'C','exponent':2699" rest "}"

static void curves_are_new_work_unless_a_sigma_or_an_assignment_names_them(void **state)
{
#define CURVES "1,2,1277,-1,50000,5000000,3"
#define DONE "{'exponent':1277,'worktype':'ECM','status':'NF','b1':50000,'b2':5000000,'curves':3"
    static const struct example examples[] = {
        {"ECM2=" CURVES, {"ECM2=" CURVES, DONE "}"}, SAME},
        {"ECM2=" ID_A "," CURVES, {"ECM2=" ID_B "," CURVES, DONE "}"}, SAME},
        {"ECM2=" ID_A "," CURVES, {"ECM2=N/A," CURVES, DONE ",'aid':'" ID_B "'}"}, SAME},
        {"ECM2=" ID_A "," CURVES, {DONE ",'aid':'" ID_A "'}"}, ""},
        {"ECM2=" ID_A "," CURVES, {"ECM2=" CURVES}, ""},
        {"ECM2=" CURVES ",7", {"ECM2=" CURVES ",7"}, ""},
        {"ECM2=1,2,1277,-1,50000,5000000,1,7", {"ECM2=" CURVES ",8", "ECM2=" CURVES}, SAME},
    };
    check(examples, COUNT_OF(examples));
}

static void assert_merges(struct findings *findings, const char *keys, bool has_changed)
{
    json_t *result = result_of(text_printf("{'worktype':'ECM',%s}", keys).chars);
    assert_int_equal(findings_merge(findings, result, false), has_changed);
    assert_int_equal(json_array_size(findings->provisional), 1);
}

static void a_job_s_findings_count_no_curve_twice(void **state)
{
    struct findings findings = {json_array(), json_array()};
    assert_merges(&findings, "'curves':10,'b2':900", true);
    assert_merges(&findings, "'curves':20,'b2':800", true);
    assert_merges(&findings, "'curves':15,'b2':900", false);
    assert_merges(&findings, "'curves':16,'factors':['23']", true);
    assert_merges(&findings, "'curves':30", false);
    json_decref(findings.final);
    json_decref(findings.provisional);
}

static void tests_are_the_same_unless_one_checks_the_other(void **state)
{
    static const struct example examples[] = {
        {"M2699", {"PRP=" ID_A ",1,2,2699,-1,40,2"}, ""},
        {"PRP=1,2,2699,-1,40,2", {"M2699"}, ""},
        {"M2699", {"Test=2699", "PRP=1,2,2699,-1,\"5399\""}, SAME},
        {"M2699", {"PRPDC=2699"}, ""},
        {"M2699", {PRP_RESULT(",'residue-type':4")}, ""},
        {"PRP=1,2,2699,-1,0,0,3,4", {"M2699"}, SAME},
        {"PRPDC=2699", {"M2699", PRP_RESULT("")}, SAME},
        {"DoubleCheck=2699", {"DoubleCheck=N/A,2699"}, ""},
        {"PRPDC=" ID_A ",2699", {PRP_RESULT(",'aid':'" ID_A "'")}, ""},
        {"PRP=" ID_A ",2699", {PRP_RESULT(",'aid':'" ID_B "'")}, SAME},
        {"PRP=1,2,2699,-1,\"5399,307687\"", {PRP_RESULT(",'known-factors':['307687','5399']")}, ""},
        {"PRP=1,2,2699,-1,\"5399,307687\"", {PRP_RESULT(",'known-factors':['5399']")}, SAME},
        {"Cert=" ID_A ",1,2,2699,-1,9", {"Cert=" ID_B ",1,2,2699,-1,9", "PRP=" ID_A ",2699"}, SAME},
        {"Cert=" ID_A ",1,2,2699,-1,9",
         {"{'worktype':'Cert','exponent':2699,'aid':'" ID_A "'}"},
         ""},
    };
    check(examples, COUNT_OF(examples));
}

#define FACTOR_RESULT(rest) "{'status':'F','exponent':2699,'factors':['5399']," rest "}"
#define BY_PM1 "'worktype':'P-1','b1':100"
#define BY_TF "'worktype':'TF','bitlo':1,'bithi':13,'rangecomplete':false"

static void a_factor_covers_the_test_that_it_spared(void **state)
{
    static const struct example examples[] = {
        {"B1=100,B2=100;PRP=2699", {FACTOR_RESULT(BY_PM1)}, ""},
        {"PRP=1,2,2699,-1,20,1", {FACTOR_RESULT(BY_PM1)}, ""},
        {"PRP=" ID_A ",2699", {FACTOR_RESULT(BY_PM1 ",'aid':'" ID_A "'")}, ""},
        {"Test=" ID_A ",2699", {FACTOR_RESULT(BY_TF ",'aid':'" ID_A "'")}, ""},
        {"PRP=" ID_A ",2699", {FACTOR_RESULT(BY_TF ",'aid':'" ID_B "'")}, SAME},
        {"M2699", {FACTOR_RESULT(BY_PM1)}, SAME},
        {"PRP=" ID_A ",1,2,2699,-1,\"5399\"", {FACTOR_RESULT(BY_PM1 ",'aid':'" ID_A "'")}, SAME},
    };
    check(examples, COUNT_OF(examples));
}

static bool ends(const char *factor, const char *text, bool tf_continue)
{
    json_t *result = json_pack("{si s[s]}", "exponent", 2699, "factors", factor);
    struct workline line = line_of(text);
    bool ended = coverage_result_ends(result, &line, tf_continue);
    json_decref(result);
    return ended;
}

static void a_true_factor_ends_work_on_the_whole_number(void **state)
{
    assert_true(ends("5399", "M2699", true));
    assert_true(ends("5399", "DoubleCheck=2699", true));
    assert_true(ends("5399", "Pfactor=2699", true));
    assert_true(ends("5399", "Factor=2699,40,41", false));
    assert_false(ends("5399", "Factor=2699,40,41", true));
    assert_false(ends("5399", "PRP=1,2,2699,-1,\"307687\"", false));
    assert_false(ends("5399", "Cert=" ID_A ",1,2,2699,-1,9", false));
    assert_false(ends("5399", "M2239", false));
    assert_false(ends("5401", "M2699", false));
    assert_false(ends("0", "M2699", false));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(trial_factoring_is_covered_level_by_level),
        cmocka_unit_test(pm1_is_covered_by_bounds_that_reach_as_far),
        cmocka_unit_test(curves_are_new_work_unless_a_sigma_or_an_assignment_names_them),
        cmocka_unit_test(a_job_s_findings_count_no_curve_twice),
        cmocka_unit_test(tests_are_the_same_unless_one_checks_the_other),
        cmocka_unit_test(a_factor_covers_the_test_that_it_spared),
        cmocka_unit_test(a_true_factor_ends_work_on_the_whole_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
