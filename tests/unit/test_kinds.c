/* What a new kind of work must not forget in its two rows. */
#include "gpu/work.h"
#include "tests/support/support.h"

#define assert_has(kind, condition)                                                                \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("%s lacks %s", (kind)->name, #condition);                                     \
    } while (0)

static void each_kind_reads_writes_and_subtracts_its_lines(void **state)
{
    for (int type = 0; type < WORK_TYPES; type++) {
        const struct kind *kind = kind_of(type);
        assert_int_equal(kind->type, type);
        assert_has(kind, kind->name && kind->short_name);
        assert_has(kind, kind->keywords && kind->keywords->name);
        assert_has(kind, kind->read_fields && kind->write_fields && kind->subtract);
        assert_has(kind, kind->outcome != OUTCOME_VERDICT || kind->prime_word);
    }
}

static void a_keyword_and_its_code_lead_to_their_own_kind(void **state)
{
    for (int type = 0; type < WORK_TYPES; type++) {
        for (const struct keyword *keyword = kind_of(type)->keywords; keyword->name; keyword++) {
            assert_int_equal(keyword->type, type);
            assert_non_null(keyword->fields);
            assert_ptr_equal(keyword_named(keyword->name), keyword);
            assert_int_equal(keyword_for_code(keyword->code, false)->type, type);
        }
    }
}

static void a_kind_is_both_run_and_reported(void **state)
{
    for (int type = 0; type < WORK_TYPES; type++) {
        const struct kind *kind = kind_of(type);
        const struct work_kind *work = work_kind_of(type);
        assert_non_null(work);
        assert_has(kind, work->accepts && work->nominal_seconds && work->most_assignments);
        assert_has(kind, work->open && work->advance && work->sample && work->checkpoint);
        assert_has(kind, work->progress && work->results && work->close);
        assert_has(kind, kind->worktypes[0] && kind->write_result);
        assert_has(kind, kind->code_nothing && kind->report_fields[0]);

        json_t *result = json_pack("{ss}", "worktype", kind->worktypes[0]);
        assert_ptr_equal(kind_of_result(result), kind);
        json_decref(result);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_reads_writes_and_subtracts_its_lines),
        cmocka_unit_test(a_keyword_and_its_code_lead_to_their_own_kind),
        cmocka_unit_test(a_kind_is_both_run_and_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
