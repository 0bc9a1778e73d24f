#include "daemon/schedule/cofactor.h"

#include <inttypes.h>

#include "base/field.h"
#include "base/log.h"
#include "protocol/divisor.h"

/* Prime95's limit. Above it the test is left to PrimeNet to assign. */
enum { EXPONENT_END = 5000000 };

static bool calls_for_test(const struct cards *cards, const struct job *finder)
{
    if (!kind_of(finder->line.type)->tests_cofactor || finder->line.exponent >= EXPONENT_END)
        return false;
    if (!exponent_is_prime(finder->line.exponent))
        return false;
    return !field_flag(finder->notes, "imported") && cards_do_kind(cards, WORK_PRP);
}

void cofactor_queue_test(struct cards *cards, const struct job *finder, const json_t *lines)
{
    if (!calls_for_test(cards, finder))
        return;
    struct workline test = {WORK_PRP, finder->line.exponent, .base = 3,
                            .factor_list = finder->line.factor_list};
    bool has_new_factor = false, is_for_server = false;
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const json_t *result = json_array_get(lines, i);
        if (!result_add_factors_to(&test, result))
            continue;
        has_new_factor = true;
        is_for_server |= !result_is_trivial(result);
    }
    if (!has_new_factor || queue_check(cards->queue, &test, &(struct error){0}) < 0)
        return;

    struct job *job = job_new(&test);
    job->id = queue_take_id(cards->queue);
    job->rank = ++cards->queue->top_rank;
    job->is_local = finder->is_local || !is_for_server;
    if (job_is_assigned(finder) || field_flag(finder->notes, "approved"))
        job_approve(job);
    log_info("M%" PRIu64 ": job %" PRIu64 " will test the cofactor", test.exponent, job->id);
    queue_add(cards->queue, &job, 1, NULL, NULL);
}
