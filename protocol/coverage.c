#include "protocol/coverage.h"

#include "protocol/foreign.h"
#include "protocol/kind_pm1.h"
#include "protocol/overlap.h"

struct remainder remainder_of(const struct workline *line)
{
    return (struct remainder){.line = *line, .covered = COVERS_NOTHING};
}

bool remainder_subtract_line(struct remainder *left, const struct workline *other)
{
    if (left->covered == COVERS_ALL || other->exponent != left->line.exponent)
        return false;
    enum coverage covered = kind_of(left->line.type)->subtract(left, other);
    if (covered == COVERS_NOTHING)
        return false;
    left->covered = covered;
    return true;
}

/* Whether the result has a factor that the line's own P-1 would find, or that answers its
 * assignment. The line would never come to its test. */
static bool factor_settles(const json_t *result, const struct workline *done,
                           const struct workline *line)
{
    if (kind_of(line->type)->after_factor != AFTER_FACTOR_ENDS)
        return false;
    if (!overlap_share_assignment(done, line) && !pm1_covers(done, line))
        return false;
    return coverage_result_ends(result, line, false);
}

bool remainder_subtract_result(struct remainder *left, const json_t *result)
{
    const struct workline *line = &left->line;
    struct workline done;
    if (foreign_result_exponent(result) != line->exponent ||
        foreign_result_job(result, &done, &(struct error){0}) < 0)
        return false;
    if (left->covered != COVERS_ALL && factor_settles(result, &done, line)) {
        left->covered = COVERS_ALL;
        return true;
    }
    const struct kind *kind = kind_of(done.type);
    if (kind->has_levels && !foreign_result_is_complete(result))
        return false;

    /* A server that assigns a test or an open-ended P-1 anew wants another run: it does not always
     * mark a double check as one. Where the line fixes what is tried, a second run adds nothing. */
    bool is_reassigned =
        done.assignment_id[0] && line->assignment_id[0] && !overlap_share_assignment(&done, line);
    bool is_fixed = kind->fixes_what_is_tried && kind->fixes_what_is_tried(line);
    if (is_reassigned && !is_fixed)
        return false;
    return remainder_subtract_line(left, &done);
}

size_t remainder_lines(const struct remainder *left, struct workline lines[REMAINDER_LINES_MAX])
{
    const struct kind *kind = kind_of(left->line.type);
    if (left->covered == COVERS_ALL)
        return 0;
    if (kind->split)
        return kind->split(left, lines);
    lines[0] = left->line;
    return 1;
}

enum coverage coverage_by_line(const struct workline *other, const struct workline *line)
{
    struct remainder left = remainder_of(line);
    remainder_subtract_line(&left, other);
    return left.covered;
}

bool coverage_ends_with_factor(const struct workline *line, bool tf_continue)
{
    enum kind_after_factor after_factor = kind_of(line->type)->after_factor;
    if (after_factor == AFTER_FACTOR_GOES_ON || *workline_known_factors(line))
        return false;
    return after_factor == AFTER_FACTOR_ENDS || !tf_continue;
}

bool coverage_result_ends(const json_t *result, const struct workline *line, bool tf_continue)
{
    return foreign_result_exponent(result) == line->exponent &&
           coverage_ends_with_factor(line, tf_continue) && foreign_result_has_factor(result);
}
