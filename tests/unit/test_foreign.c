/* Each checkpoint format is also read end to end, in tests/e2e/test_import.py. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "protocol/foreign.h"
#include "tests/support/support.h"

#define MFAKTC "M50611609 68 69 4620 0.24: 1704 1 461777988770746474633 11662 3BB8AD05"

static void an_mfaktc_checkpoint_is_read(void **state)
{
    struct foreign_tf tf;
    struct error err;
    assert_ok(foreign_read_tf(MFAKTC "\r\n", &tf, &err) == 0, &err);
    assert_int_equal(tf.exponent, 50611609);
    assert_int_equal(tf.bit_lo, 68);
    assert_int_equal(tf.bit_hi, 69);
    assert_int_equal(tf.classes, 4620);
    assert_int_equal(tf.last_class, 1704);
    assert_int_equal(tf.factor_count, 1);
    assert_string_equal(tf.factors, "461777988770746474633");
}

static void any_damage_to_an_mfaktc_checkpoint_is_noticed(void **state)
{
    struct foreign_tf tf;
    struct error err;
    for (size_t i = 0; i < strlen(MFAKTC); i++) {
        char text[] = MFAKTC;
        text[i] ^= 1;
        assert_int_equal(foreign_read_tf(text, &tf, &err), -1);
        text[i] = '\0';
        assert_int_equal(foreign_read_tf(text, &tf, &err), -1);
        assert_int_equal(err.kind, ERROR_DAMAGED);
    }
}

/* The CRC-32 of "1234" is 9BE3E0A3. */
static void a_checkpoint_needs_its_whole_body_and_sum(void **state)
{
    char file[] = "OWL PRP 12 31 20 10 fedcba9876543210 2 2615402659\n1234";
    struct foreign_checkpoint checkpoint;
    struct error err;
    assert_ok(foreign_read_checkpoint(file, strlen(file), &checkpoint, &err) == 0, &err);
    assert_int_equal(checkpoint.type, WORK_PRP);
    assert_int_equal(checkpoint.exponent, 31);
    assert_int_equal(checkpoint.iteration, 20);
    assert_int_equal(checkpoint.block, 10);
    assert_int_equal(checkpoint.res64, 0xfedcba9876543210);
    assert_int_equal(checkpoint.errors, 2);
    assert_string_equal(checkpoint.residue, "1234");

    for (size_t size = 0; size < strlen(file); size++)
        assert_int_equal(foreign_read_checkpoint(file, size, &checkpoint, &err), -1);
    file[strlen(file) - 1] = '5';
    assert_int_equal(foreign_read_checkpoint(file, strlen(file), &checkpoint, &err), -1);
    assert_string_equal(err.text, "its checksum is wrong");
}

static void a_proof_residue_has_its_sum_at_either_end(void **state)
{
    struct error err;
    assert_memory_equal(foreign_read_proof_residue("\243\340\343\2331234", 8, 31, &err), "1234", 4);
    assert_memory_equal(foreign_read_proof_residue("1234\243\340\343\233", 8, 31, &err), "1234", 4);
    assert_null(foreign_read_proof_residue("1235\243\340\343\233", 8, 31, &err));
    assert_null(foreign_read_proof_residue("1234\243\340\343\233", 8, 37, &err));
}

static void a_result_names_its_job(void **state)
{
    static const char *const cases[][2] = {
        {"{\"exponent\":\"127\",\"worktype\":\"PRP-3\"}", "PRP=N/A,1,2,127,-1"},
        {"{\"exponent\":127,\"worktype\":\"TF\",\"bitlo\":5,\"bithi\":9,"
         "\"aid\":\"0123456789ABCDEF0123456789ABCDEF\"}",
         "Factor=0123456789ABCDEF0123456789ABCDEF,127,5,9"},
        {"{\"exponent\":128,\"worktype\":\"LL\"}", NULL},
        {"{\"exponent\":127,\"worktype\":\"ECM\"}", NULL},
        {"[]", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *result = json_loads(cases[i][0], 0, NULL);
        struct workline line;
        struct error err;
        assert_int_equal(foreign_result_job(result, &line, &err), cases[i][1] ? 0 : -1);
        if (cases[i][1]) {
            char text[WORKLINE_MAX];
            workline_format(&line, text);
            assert_string_equal(text, cases[i][1]);
        }
        json_decref(result);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_mfaktc_checkpoint_is_read),
        cmocka_unit_test(any_damage_to_an_mfaktc_checkpoint_is_noticed),
        cmocka_unit_test(a_checkpoint_needs_its_whole_body_and_sum),
        cmocka_unit_test(a_proof_residue_has_its_sum_at_either_end),
        cmocka_unit_test(a_result_names_its_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
