#include <stdlib.h>
#include <string.h>

#include "protocol/result.h"
#include "tests/support/support.h"

#define ID "0123456789ABCDEF0123456789ABCDEF"

enum { NOON = 1798891200 }; /* 2027-01-02 12:00:00 UTC */

/* Apostrophes stand for double quotes. */
static json_t *json_of(const char *text)
{
    char *copy = strdup(text);
    for (char *c = copy; (c = strchr(c, '\''));)
        *c = '"';
    json_t *json = json_loads(copy, 0, NULL);
    free(copy);
    assert_non_null(json);
    return json;
}

static json_t *report(const char *text, const struct result *result, const char *user)
{
    struct workline line;
    struct error err;
    assert_ok(workline_parse(text, &line, &err) == 1, &err);
    return result_to_json(result, &line, user, user ? "barn" : NULL, NOON);
}

/* Compares all but the keys that depend on the version and the machine. */
static void assert_report(const char *text, struct result result, const char *expected)
{
    json_t *json = report(text, &result, NULL), *wanted = json_of(expected);
    json_object_del(json, "checksum");
    assert_int_equal(json_object_del(json, "program"), 0);
    assert_int_equal(json_object_del(json, "os"), 0);
    assert_int_equal(json_object_del(json, "timestamp"), 0);
    if (!json_equal(json, wanted))
        fail_msg("%s", json_dumps(json, 0));
    json_decref(json);
    json_decref(wanted);
}

static void assert_checksum(const char *text, uint32_t expected)
{
    json_t *json = json_of(text);
    assert_int_equal(result_checksum(json), expected);
    json_decref(json);
}

static void checksums_match_known_ones(void **state)
{
    assert_checksum("{'exponent':50611609,'worktype':'TF','bitlo':68,'bithi':69,"
                    "'factors':['355306953811372315433','461777988770746474633'],"
                    "'rangecomplete':true,'program':{'name':'mfaktc','version':'0.24.1',"
                    "'kernel':'barrett76_mul32_gs','details':'CUDA 13.0 arch 8.9'},"
                    "'os':{'os':'Linux','architecture':'x86_64'},"
                    "'timestamp':'2027-01-02 11:09:59'}",
                    0xACFE15DC);
    assert_checksum("{'exponent':48205429,'worktype':'TF','factors':['2176310738837111'],"
                    "'bitlo':50,'bithi':51,'rangecomplete':true,"
                    "'program':{'name':'owld','version':'0.1'},"
                    "'os':{'os':'Linux','architecture':'x86_64'},"
                    "'timestamp':'2027-01-02 12:00:00'}",
                    0x5C2A6CC3);
    assert_checksum("{'exponent':152000047,'worktype':'TF','bitlo':76,'bithi':77,"
                    "'rangecomplete':true,'program':{'name':'owld','version':'0.1.0'},"
                    "'os':{'os':'Linux','architecture':'x86_64'},"
                    "'timestamp':'2027-01-02 03:04:05'}",
                    0x4FAE8E23);
}

static void a_checksum_takes_factors_in_ascending_order(void **state)
{
    json_t *sorted = json_of("{'factors':['9','10'],'known-factors':['5399','307687']}");
    assert_checksum("{'factors':['10','9'],'known-factors':['307687','5399']}",
                    result_checksum(sorted));
    json_decref(sorted);
}

static void a_line_says_who_made_it_and_when(void **state)
{
    struct result result = {.type = WORK_TF, .bit_lo = 1, .bit_hi = 9, .range_complete = true};
    json_t *json = report("Factor=" ID ",127,1,9", &result, "ta\"wny");
    const char *name, *version, *time, *user, *computer, *id, *checksum;
    assert_int_equal(json_unpack(json, "{s{ss ss} ss ss ss ss s{ss}}", "program", "name", &name,
                                 "version", &version, "timestamp", &time, "user", &user, "computer",
                                 &computer, "aid", &id, "checksum", "checksum", &checksum),
                     0);
    assert_string_equal(name, "owld");
    assert_string_equal(version, OWLD_VERSION);
    assert_string_equal(time, "2027-01-02 12:00:00");
    assert_string_equal(user, "ta\"wny");
    assert_string_equal(computer, "barn");
    assert_string_equal(id, ID);
    assert_int_equal(strspn(checksum, "0123456789ABCDEF"), 8);
    assert_int_equal(strtoul(checksum, NULL, 16), result_checksum(json));
    json_decref(json);
}

static void factoring_results_have_their_keys(void **state)
{
    assert_report(
        "Factor=29,1,12",
        (struct result){.type = WORK_TF, .factors = "233,1103", .bit_lo = 1, .bit_hi = 12},
        "{'status':'F','exponent':29,'worktype':'TF','factors':['233','1103'],"
        "'bitlo':1,'bithi':12,'rangecomplete':false}");
    assert_report("PRP=1,2,29,-1,8,1,\"233\"",
                  (struct result){.type = WORK_PM1, .b1 = 10, .fft_length = 1024},
                  "{'status':'NF','exponent':29,'worktype':'P-1','known-factors':['233'],'b1':10,"
                  "'fft-length':1024,'error-code':'00000000','errors':{'gerbicz':0}}");
    assert_report("Pminus1=1,2,29,-1,2,5e9",
                  (struct result){.type = WORK_PM1, .factors = "233", .b1 = 2, .b2 = 5000000000},
                  "{'status':'F','exponent':29,'worktype':'P-1','factors':['233'],'b1':2,"
                  "'b2':5000000000,'error-code':'00000000','errors':{'gerbicz':0}}");
}

static void ecm_results_have_the_keys_of_prime95(void **state)
{
#define CLEAN "'exponent':431,'worktype':'ECM','error-code':'00000000','errors':{'gerbicz':0}}"
    const char *line = "ECM=1,2,431,-1,29,0,1,26";
    struct result result = {.type = WORK_ECM, .b1 = 29, .curves = 7};
    assert_report(line, result, "{'status':'NF','b1':29,'b2':29,'curves':7," CLEAN);
    result.b2 = 952811;
    result.family = CURVE_ATKIN_MORAIN;
    assert_report(line, result,
                  "{'status':'NF','b1':29,'b2':952811,'Edwards':{},'curves':7," CLEAN);

    strcpy(result.factors, "4642152737");
    result.sigma = 26;
    result.stage = 2;
    assert_report(line, result,
                  "{'status':'F','factors':['4642152737'],'b1':29,'b2':952811,"
                  "'Edwards':{'sigma':26},'stage':2,'curves':7," CLEAN);
    result.family = CURVE_SUYAMA;
    result.sigma = UINT64_MAX;
    result.average_b2 = 900000;
    assert_report(line, result,
                  "{'status':'F','factors':['4642152737'],'b1':29,'b2':952811,'average-b2':900000,"
                  "'sigma':'18446744073709551615','stage':2,'curves':7," CLEAN);
}

static bool repeats_itself(const char *line, struct result result)
{
    json_t *first = report(line, &result, NULL), *second = report(line, &result, NULL);
    const bool are_alike = json_equal(first, second);
    json_decref(first);
    json_decref(second);
    return are_alike;
}

static void two_runs_of_random_curves_differ_within_a_second(void **state)
{
    const struct result none = {.type = WORK_ECM, .b1 = 29, .curves = 1};
    assert_false(repeats_itself("ECM=1,2,431,-1,29", none));
    assert_true(repeats_itself("ECM=" ID ",1,2,431,-1,29", none));
    assert_true(repeats_itself("ECM=1,2,431,-1,29,0,1,26", none));
}

static void factors_that_a_line_has_learned_are_dropped(void **state)
{
    struct workline line;
    struct error err;
    assert_ok(workline_parse("ECM=1,2,431,-1,29,\"863\"", &line, &err) == 1, &err);
    struct result result = {WORK_ECM, .factors = "863,3449,36238481", .b2 = 99, .average_b2 = 90};
    assert_true(workline_add_known_factor(&line, "36238481"));
    result_drop_known_factors(&result, &line);
    assert_string_equal(result.factors, "3449");
    assert_int_equal(result.b2, 99);

    assert_true(workline_add_known_factor(&line, "3449"));
    result_drop_known_factors(&result, &line);
    assert_string_equal(result.factors, "");
    assert_int_equal(result.b2, 90);
}

static void primality_results_have_their_keys(void **state)
{
    assert_report("PRP=1,2,2699,-1,\"5399\"",
                  (struct result){.type = WORK_PRP,
                                  .res64 = 0x52500F9A3DD786FC,
                                  .residue_type = 5,
                                  .proof_power = 3,
                                  .proof_md5 = "9228e03ee4a13fea46884a1ed3cb11c6"},
                  "{'status':'C','exponent':2699,'worktype':'PRP-3','known-factors':['5399'],"
                  "'res64':'52500F9A3DD786FC','residue-type':5,'shift-count':0,"
                  "'error-code':'00000000','errors':{'gerbicz':0},'proof':{'version':2,'power':3,"
                  "'hashsize':64,'md5':'9228e03ee4a13fea46884a1ed3cb11c6'}}");
    assert_report(
        "Test=127",
        (struct result){
            .type = WORK_LL, .is_prime = true, .shift = 7, .errors = {.jacobi = 2, .roundoff = 1}},
        "{'status':'P','exponent':127,'worktype':'LL','res64':'0000000000000000',"
        "'shift-count':7,'error-code':'00000120',"
        "'errors':{'gerbicz':0,'Jacobi':2,'Roundoff':1}}");
    assert_report("Cert=" ID ",1,2,127,-1,10",
                  (struct result){.type = WORK_CERT, .sha3_hash = "df"},
                  "{'exponent':127,'worktype':'Cert','sha3-hash':'df','squarings':10,"
                  "'shift-count':0,'error-code':'00000000','errors':{'gerbicz':0},'aid':'" ID "'}");
}

static void error_counters_saturate(void **state)
{
    assert_int_equal(result_error_code(&(struct error_counts){.gerbicz = 1}), 0x00100000);
    assert_int_equal(result_error_code(&(struct error_counts){.zeroed = 2}), 0x00004000);
    assert_int_equal(result_error_code(&(struct error_counts){99, 99, 99, 99, 99}), 0x00F0FFF0);
}

static void round_offs_that_repeat_leave_a_run_clean(void **state)
{
    struct error_counts clean = {.roundoff = 2, .repeated = 2};
    assert_int_equal(result_error_code(&clean), 0x02000200);
    assert_int_equal(result_error_total(&clean), 0);
    assert_report("Test=127", (struct result){.type = WORK_LL, .errors = clean},
                  "{'status':'C','exponent':127,'worktype':'LL','res64':'0000000000000000',"
                  "'shift-count':0,'error-code':'02000200','errors':{'gerbicz':0}}");

    struct error_counts one_fault_in_many = {.roundoff = 100, .repeated = 99};
    assert_int_equal(result_error_code(&one_fault_in_many), 0x3E003F00);
    assert_int_equal(result_error_total(&one_fault_in_many), 1);
}

static void a_result_shows_where_stage_2_began(void **state)
{
    assert_report("Pminus1=1,2,2239,-1,500,30000,0,29000",
                  (struct result){.type = WORK_PM1, .b1 = 500, .b2 = 30000, .b2_start = 29000},
                  "{'status':'NF','exponent':2239,'worktype':'P-1','b1':500,'b2':30000,"
                  "'b2-start':29000,'error-code':'00000000','errors':{'gerbicz':0}}");
}

static void a_polynomial_stage_2_has_the_keys_of_prime95(void **state)
{
    assert_report(
        "Pminus1=1,2,3400043,-1,500,9e6",
        (struct result){
            .type = WORK_PM1, .b1 = 500, .b2 = 9000000, .stage2 = {3150, 360, 1629, 262144}},
        "{'status':'NF','exponent':3400043,'worktype':'P-1','b1':500,'b2':9000000,"
        "'d':3150,'poly1-size':360,'poly2-size':1629,'stage2-fft-length':262144,"
        "'error-code':'00000000','errors':{'gerbicz':0}}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(checksums_match_known_ones),
        cmocka_unit_test(a_checksum_takes_factors_in_ascending_order),
        cmocka_unit_test(a_line_says_who_made_it_and_when),
        cmocka_unit_test(factoring_results_have_their_keys),
        cmocka_unit_test(ecm_results_have_the_keys_of_prime95),
        cmocka_unit_test(two_runs_of_random_curves_differ_within_a_second),
        cmocka_unit_test(factors_that_a_line_has_learned_are_dropped),
        cmocka_unit_test(primality_results_have_their_keys),
        cmocka_unit_test(error_counters_saturate),
        cmocka_unit_test(round_offs_that_repeat_leave_a_run_clean),
        cmocka_unit_test(a_result_shows_where_stage_2_began),
        cmocka_unit_test(a_polynomial_stage_2_has_the_keys_of_prime95),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
