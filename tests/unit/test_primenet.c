/* PrimeNet's messages, and the addresses that requests may go to. */
#include <stdlib.h>
#include <string.h>

#include "base/field.h"
#include "base/memory.h"
#include "daemon/config/url.h"
#include "protocol/primenet.h"
#include "tests/support/support.h"

#define KEY "7C41E9A05B3D48F2916A0E5C2D7B83F4"
#define OK "pnErrorResult=0\npnErrorDetail=SUCCESS\n"
#define END "==END==\n"

static struct error err;

static int parse(const char *body, struct primenet_reply *reply)
{
    return primenet_parse_reply(body, strlen(body), reply, &err);
}

static void reads_a_detail_of_several_lines(void **state)
{
    struct primenet_reply reply;
    assert_int_equal(parse("pnErrorResult=43\r\npnErrorDetail=No key " KEY "\rhere\nat \033all\n\n"
                           "u=a=b\nod=12\n" END "od=13\n",
                           &reply),
                     0);
    assert_int_equal(reply.code, PRIMENET_UNKNOWN_ASSIGNMENT);
    assert_string_equal(reply.detail, "No key * here at ?all");
    assert_string_equal(primenet_field(&reply, "u"), "a=b");
    assert_int_equal(primenet_number(&reply, "od"), 12);
    assert_int_equal(primenet_number(&reply, "u"), -1);
    json_decref(reply.fields);
}

static void refuses_what_is_not_a_whole_reply(void **state)
{
    static const char *const bodies[] = {
        "",
        OK,
        OK "==END",
        "pnErrorResult=0\n" END,
        "pnErrorDetail=x\n" END,
        "pnErrorResult=zero\npnErrorDetail=x\n" END,
        "<html>Welcome to the hotel</html>",
    };
    struct primenet_reply reply;
    for (size_t i = 0; i < COUNT_OF(bodies); i++)
        assert_int_equal(parse(bodies[i], &reply), -1);

    assert_int_equal(parse("<b>Maximum execution time of 30 seconds exceeded</b>", &reply), 0);
    assert_int_equal(reply.code, PRIMENET_BUSY);
    json_decref(reply.fields);
}

/* `fields` has spaces for line feeds. Returns the work line, or NULL. */
static const char *assignment(const char *fields)
{
    static char text[WORKLINE_MAX];
    char *body = memory_printf(OK "%s\nk=" KEY "\n" END, fields);
    for (char *at = body; (at = strchr(at, ' '));)
        *at = '\n';
    struct primenet_reply reply;
    struct workline line;
    assert_int_equal(parse(body, &reply), 0);
    int rc = primenet_parse_assignment(&reply, &line, &err);
    if (rc == 0)
        workline_format(&line, text);
    json_decref(reply.fields);
    free(body);
    return rc == 0 ? text : NULL;
}

static void turns_assignments_into_lines(void **state)
{
    static const char *const cases[][2] = {
        {"w=2 n=152000047 sf=76.0 ef=77", "Factor=" KEY ",152000047,76,77"},
        {"w=3 A=1.0 b=2 n=86005021 c=-1 B1=50000 B2=5000000000",
         "Pminus1=" KEY ",1,2,86005021,-1,50000,5000000000"},
        {"w=4 A=1 b=2 n=140000041 c=-1 sf=77 saved=1.3", "Pfactor=" KEY ",1,2,140000041,-1,77,1.3"},
        {"w=5 A=1 b=2 n=251 c=-1 B1=1.1E+7 B2=1100000000.5 CR=237 kf=503",
         "ECM2=" KEY ",1,2,251,-1,11000000,1100000000,237,\"503\""},
        {"w=5 A=1 b=2 n=1277 c=-1 B1=50000 CR=3", "ECM2=" KEY ",1,2,1277,-1,50000,0,3"},
        {"w=100 n=77232917 sf=75 p1=0", "Test=" KEY ",77232917,75,0"},
        {"w=101 n=77232917 sf=75 p1=1", "DoubleCheck=" KEY ",77232917,75,1"},
        {"w=150 A=1 b=2 n=141000019 c=-1 sf=78 saved=0", "PRP=" KEY ",1,2,141000019,-1,78,0"},
        {"w=150 A=1 b=2 n=141000019 c=-1 sf=78 saved=0 base=3 rt=4 dc=1",
         "PRPDC=" KEY ",1,2,141000019,-1,78,0,3,4"},
        {"w=150 n=141000019 sf=78 dc=0", "PRP=" KEY ",1,2,141000019,-1,78,0"},
        {"w=150 A=1 b=2 n=2699 c=-1 kf=5399,307687",
         "PRP=" KEY ",1,2,2699,-1,99,0,3,5,\"5399,307687\""},
        {"w=200 A=1 b=2 n=139500061 c=-1 ns=272462", "Cert=" KEY ",1,2,139500061,-1,272462"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct workline line;
        char expected[WORKLINE_MAX];
        assert_int_equal(workline_parse(cases[i][1], &line, &err), 1);
        workline_format(&line, expected);
        assert_non_null(assignment(cases[i][0]));
        assert_string_equal(assignment(cases[i][0]), expected);
    }
}

static void refuses_bad_assignments(void **state)
{
    static const char *const cases[] = {
        "w=150 n=2697",         "w=150 n=2699 b=3",       "w=150 n=2699 kf=5401",
        "w=150 n=2699,-1,70",   "w=150 n=2699 kf=\",\"",  "w=150",
        "w=7 n=2699",           "w=2 n=2699 sf=70 ef=69", "w=2 n=1000000007 sf=70 ef=71",
        "w=200 n=2699 ns=1e99", "k=../../x w=150 n=2699", "w=150 n=99999999999999999999999",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_null(assignment(cases[i]));
}

static void expect_request(json_t *request, const char *expected)
{
    char *text = memory_printf("%s", expected);
    for (char *at = text; (at = strchr(at, '\''));)
        *at = '"';
    json_t *wanted = json_loads(text, 0, NULL);
    json_object_del(request, "m");
    assert_true(json_equal(request, wanted));
    json_decref(wanted);
    json_decref(request);
    free(text);
}

static void reports_an_unfinished_level_without_its_end(void **state)
{
    json_t *result =
        json_pack("{ss si ss s[ss] si si sb}", "status", "F", "exponent", 397, "worktype", "TF",
                  "factors", "2383", "6353", "bitlo", 1, "bithi", 36, "rangecomplete", 0);
    expect_request(primenet_report(result, "", true),
                   "{'t':'ar','k':'0','d':1,'n':397,'r':1,'sf':1,'f':'2383,6353'}");
    json_decref(result);
}

static void keeps_a_report_within_its_limits(void **state)
{
    char *huge = memory_printf("1%0299d", 0), *longest = memory_printf("1%0999d", 0);
    json_t *result =
        json_pack("{ss ss s[sss] s[s] ss}", "worktype", "P-1", "status", "F", "factors", "2383",
                  huge, "6353", "known-factors", longest, "res2048", longest);
    json_t *request = primenet_report(result, "", true);
    assert_string_equal(field_text(request, "f"), "2383,6353");
    assert_non_null(strstr(field_text(request, "m"), huge));
    assert_in_range(strlen(field_text(request, "m")), 1300, 1999);
    json_decref(request);

    json_object_set_new(result, "factors", json_pack("[s]", huge));
    request = primenet_report(result, "", true);
    assert_int_equal(strlen(field_text(request, "f")), 200);
    json_decref(request);
    json_decref(result);
    free(huge);
    free(longest);
}

static void claims_a_gerbicz_check_only_if_the_line_does(void **state)
{
    json_t *result = json_pack("{ss ss si}", "worktype", "PRP-3", "status", "P", "exponent", 127);
    expect_request(primenet_report(result, KEY, false),
                   "{'t':'ar','k':'" KEY "','d':0,'n':127,'r':151,'A':1,'b':2,'c':-1,"
                   "'ec':'00000000','base':3}");
    json_object_set_new(result, "errors", json_pack("{si}", "gerbicz", 0));
    json_t *request = primenet_report(result, KEY, false);
    assert_int_equal(field_integer(request, "gbz"), 1);
    json_decref(request);
    json_decref(result);
}

static void reserves_with_the_fields_of_each_type(void **state)
{
    static const char *const cases[][2] = {
        {"Factor=127,60,61", "{'t':'ra','c':1,'w':2,'n':127,'sf':60,'ef':61}"},
        {"Pminus1=1,2,127,-1,50,0", "{'t':'ra','c':1,'w':3,'A':1,'b':2,'n':127,'C':-1,'B1':50}"},
        {"DoubleCheck=127,60,0", "{'t':'ra','c':1,'w':101,'n':127,'sf':60,'p1':0}"},
        {"PRP=1,2,127,-1,60,1",
         "{'t':'ra','c':1,'w':150,'A':1,'b':2,'n':127,'C':-1,'sf':60,'saved':'1.00'}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct workline line;
        assert_int_equal(workline_parse(cases[i][0], &line, &err), 1);
        expect_request(primenet_reserve(1, &line), cases[i][1]);
    }
}

static void never_rounds_the_days_of_work_up_beyond_one(void **state)
{
    static const double cases[][2] = {{0, 1}, {0.5, 1}, {3, 3}, {3.5, 3}, {400, 180}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *request = primenet_set_options(1, cases[i][0], 1024);
        assert_int_equal(field_integer(request, "DaysOfWork"), (int)cases[i][1]);
        json_decref(request);
    }
}

static void never_claims_to_be_done_in_a_check_in(void **state)
{
    struct primenet_progress now = {"PRP", 1, 0.2, 3600, 8388608};
    expect_request(primenet_check_in(1, KEY, &now),
                   "{'t':'ap','k':'" KEY "','c':1,'p':'99.9999','d':3600,'e':1,'stage':'PRP',"
                   "'fftlen':8388608}");
}

static void checks_in_with_an_interim_residue(void **state)
{
    struct primenet_progress now = {"LL", 0.5, 60, 3600, 0, 500000, 0xABC, 0x10};
    expect_request(primenet_check_in(0, KEY, &now),
                   "{'t':'ap','k':'" KEY "','c':0,'p':'50.0000','d':3600,'e':60,'stage':'LL',"
                   "'iteration':500000,'res64':'0000000000000ABC','ec':'00000010'}");
}

static double credit_in(const char *body)
{
    struct primenet_reply reply;
    assert_int_equal(parse(body, &reply), 0);
    double credit = primenet_credit(&reply);
    json_decref(reply.fields);
    return credit;
}

static void reads_the_credit(void **state)
{
    assert_true(credit_in(OK "CPU credit is 822.5 GHz-days.\n\n" END) == 822.5);
    assert_true(credit_in(OK "CPU credit is nan GHz-days.\n" END) == 0);
    assert_true(credit_in(OK END) == 0);
}

static void makes_any_model_name_acceptable(void **state)
{
    struct primenet_computer computer = {"u", "", "G\xc2\xae&1", KEY, 1, 1};
    json_t *request = primenet_register(&computer);
    assert_string_equal(json_string_value(json_object_get(request, "c")), "G___1 (OpenCL)");
    json_decref(request);
}

static int upload(const char *body, struct primenet_upload *answer)
{
    return primenet_parse_upload(body, strlen(body), 1000, answer, &err);
}

static void finds_the_lowest_range_within_the_file(void **state)
{
    struct primenet_upload answer;
    assert_int_equal(upload("{\"need\":{\"900\":999,\"20\":29,\"100\":199}}", &answer), 0);
    assert_int_equal(answer.first, 20);
    assert_int_equal(answer.last, 29);

    static const char *const bodies[] = {
        "{\"need\":{\"0\":1000}}", "{\"need\":{\"5\":4}}", "{\"need\":{\"-1\":4}}",
        "{\"need\":{\"0\":-1}}",   "{\"need\":{}}",        "[\"FileUploaded\"]",
    };
    for (size_t i = 0; i < COUNT_OF(bodies); i++)
        assert_int_equal(upload(bodies[i], &answer), -1);
}

static void checks_a_start_value(void **state)
{
    char body[32 + 16] = "BAA9c3b2a9f12726dce1c0101ddfff08\3";
    assert_int_equal(primenet_check_cert_start(body, sizeof body, 127, &err), 0);
    assert_int_equal(primenet_check_cert_start(body, sizeof body - 1, 127, &err), -1);
    body[40] = 1;
    assert_int_equal(primenet_check_cert_start(body, sizeof body, 127, &err), -1);

    char zero[32 + 16] = "4ae71336e44bf9bf79d2752e234818a5";
    assert_int_equal(primenet_check_cert_start(zero, sizeof zero, 127, &err), -1);
    assert_non_null(strstr(err.text, "zero"));
}

static void takes_no_result_for_accepted_unless_it_is_counted(void **state)
{
    json_t *lines = json_pack("[sss]", "a", "b", "c");
    for (int accepted = 1; accepted <= 2; accepted++) {
        char *body = memory_printf("{\"results\":{\"accepted\":{\"TF\":%d}},"
                                   "\"lines\":{\"rejected\":{\"old\":[\"b\",7]}}}",
                                   accepted);
        json_t *verdicts = tf1g_parse_verdicts(body, strlen(body), lines, &err);
        assert_string_equal(json_string_value(json_array_get(verdicts, 1)), "old");
        assert_int_equal(json_is_null(json_array_get(verdicts, 0)), accepted == 2);
        assert_int_equal(json_is_null(json_array_get(verdicts, 2)), accepted == 2);
        json_decref(verdicts);
        free(body);
    }
    assert_null(tf1g_parse_verdicts("{}", 2, lines, &err));
    json_decref(lines);
}

static void keeps_uploads_on_the_trusted_server(void **state)
{
    static const char *const cases[][2] = {
        {"https://proofs.example/up/?id=7", "https://proofs.example/up/?id=7"},
        {"http://PROOFS.example/up/?id=7", "https://PROOFS.example/up/?id=7"},
        {"ftp://me:pw@proofs.example/up#x", "https://proofs.example/up"},
        {"https://proofs.example.other.example/", NULL},
        {"https://proofs.example@other.example/", NULL},
        {"https://proofs.example:8443/", NULL},
        {"file:///tmp/x", NULL},
        {"", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *url = url_confine(cases[i][0], "https://proofs.example/");
        assert_string_equal(url ? url : "", cases[i][1] ? cases[i][1] : "");
        free(url);
    }
    assert_int_equal(url_check("http://127.0.0.1:80/", &err), 0);
    assert_int_equal(url_check("http://127.0.0.1.other.example/", &err), -1);
    assert_int_equal(url_check("proofs.example", &err), -1);
}

static void trusts_the_configured_domain_and_no_more(void **state)
{
    static const struct {
        const char *url, *trusted;
        bool is_taken;
    } cases[] = {
        {"https://site.example/up", "https://www.site.example/", true},
        {"https://www.site.example/up", "https://site.example/", true},
        {"https://proofs.site.example/up", "https://www.site.example:443/", true},
        {"https://othersite.example/up", "https://www.site.example/", false},
        {"https://other.example/up", "https://proofs.example/", false},
        {"https://other.example/up", "https://www.example/", false},
        {"https://x.127.0.0.1/up", "https://127.0.0.1/", false},
        {"http://x.localhost/up", "http://localhost/", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *url = url_confine(cases[i].url, cases[i].trusted);
        assert_int_equal(url != NULL, cases[i].is_taken);
        assert_true(!url || strcmp(url, cases[i].url) == 0);
        free(url);
    }
}

static void survives_mangled_replies(void **state)
{
    static const char whole[] = OK "k=" KEY "\nw=150\nn=2699\nsf=70\nkf=5399\n" END;
    unsigned seed = 1, jobs = 0;
    for (int round = 0; round < 5000; round++) {
        char body[sizeof whole];
        memcpy(body, whole, sizeof whole);
        for (int i = 0; i < 2; i++)
            body[rand_r(&seed) % sizeof body] = (char)rand_r(&seed);
        struct primenet_reply reply;
        struct workline line;
        if (primenet_parse_reply(body, sizeof body, &reply, &err) < 0)
            continue;
        for (const char *c = reply.detail; *c; c++)
            assert_in_range(*c, ' ', '~');
        if (primenet_parse_assignment(&reply, &line, &err) == 0) {
            assert_int_equal(strspn(line.assignment_id, "0123456789ABCDEFabcdef"), 32);
            jobs++;
        }
        json_decref(reply.fields);
    }
    assert_true(jobs > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_a_detail_of_several_lines),
        cmocka_unit_test(refuses_what_is_not_a_whole_reply),
        cmocka_unit_test(turns_assignments_into_lines),
        cmocka_unit_test(refuses_bad_assignments),
        cmocka_unit_test(reports_an_unfinished_level_without_its_end),
        cmocka_unit_test(keeps_a_report_within_its_limits),
        cmocka_unit_test(claims_a_gerbicz_check_only_if_the_line_does),
        cmocka_unit_test(reserves_with_the_fields_of_each_type),
        cmocka_unit_test(never_rounds_the_days_of_work_up_beyond_one),
        cmocka_unit_test(never_claims_to_be_done_in_a_check_in),
        cmocka_unit_test(checks_in_with_an_interim_residue),
        cmocka_unit_test(reads_the_credit),
        cmocka_unit_test(makes_any_model_name_acceptable),
        cmocka_unit_test(finds_the_lowest_range_within_the_file),
        cmocka_unit_test(checks_a_start_value),
        cmocka_unit_test(takes_no_result_for_accepted_unless_it_is_counted),
        cmocka_unit_test(keeps_uploads_on_the_trusted_server),
        cmocka_unit_test(trusts_the_configured_domain_and_no_more),
        cmocka_unit_test(survives_mangled_replies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
