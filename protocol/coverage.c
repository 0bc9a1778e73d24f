#include "protocol/coverage.h"

#include <strings.h>
#include <sys/param.h>

#include "protocol/divisor.h"
#include "protocol/foreign.h"

/* Programs choose a B1 of some hundredths of the exponent or less. A run with a B1 below the
 * exponent over this was a mere try, and does not stand for the P-1 that they would run. */
enum { EXPONENT_PER_USEFUL_B1 = 1000 };

static bool runs_pm1(const struct workline *line)
{
    return line->type == WORK_PM1 || (workline_is_test(line) && line->tests_saved > 0);
}

static bool share_assignment(const struct workline *a, const struct workline *b)
{
    return a->assignment_id[0] && strcasecmp(a->assignment_id, b->assignment_id) == 0;
}

/* Known factors may come in any order, and two may be given as their product. */
static bool share_cofactor(const struct workline *a, const struct workline *b)
{
    if (a->factor_list == b->factor_list)
        return true;
    mpz_t of_a, of_b;
    mpz_inits(of_a, of_b, NULL);
    factors_product(of_a, workline_known_factors(a));
    factors_product(of_b, workline_known_factors(b));
    bool equal = mpz_cmp(of_a, of_b) == 0;
    mpz_clears(of_a, of_b, NULL);
    return equal;
}

/* Whether `other`, whose B1 is at least the line's, tries every prime of the line's stage 2. */
static bool stage2_covers(const struct workline *other, const struct workline *line)
{
    if (line->b2 && line->b2 <= other->b1)
        return true;
    if (other->b2_start > MAX(other->b1, line->b2_start))
        return false;
    if (!line->b2) /* any stage 2 will do */
        return other->b2 != other->b1;
    return other->b2 >= line->b2;
}

static bool pm1_covers(const struct workline *other, const struct workline *line)
{
    if (!runs_pm1(other) || !runs_pm1(line) || !share_cofactor(other, line))
        return false;
    if (line->b1)
        return other->b1 >= line->b1 && stage2_covers(other, line);
    if (line->b2 && other->b2 < line->b2)
        return false;
    if (!other->b1 || share_assignment(other, line))
        return true;
    return other->b1 >= line->exponent / EXPONENT_PER_USEFUL_B1;
}

static bool test_covers(const struct workline *other, const struct workline *line)
{
    if (other->type != line->type || other->base != line->base || !share_cofactor(other, line))
        return false;
    /* A first test can do with any residue, but another is there to match a given one. */
    bool needs_its_type = line->double_check || line->residue_type != workline_usual_type(line);
    if (needs_its_type && other->residue_type != line->residue_type)
        return false;
    return !line->double_check || other->double_check || share_assignment(other, line);
}

static bool subtract_levels(struct remainder *left, const struct workline *other)
{
    const struct workline *line = &left->line;
    bool took = false, is_open = false;
    for (unsigned level = line->bit_lo; level < line->bit_hi; level++) {
        if (!left->is_done[level] && level >= other->bit_lo && level < other->bit_hi) {
            left->is_done[level] = true;
            took = true;
        }
        if (!left->is_done[level])
            is_open = true;
    }
    if (took)
        left->covered = is_open ? COVERS_PART : COVERS_ALL;
    return took;
}

static bool covers_all(const struct workline *other, const struct workline *line)
{
    if (workline_is_test(line)) /* its P-1 is only there to spare it */
        return test_covers(other, line);
    if (line->type == WORK_PM1)
        return pm1_covers(other, line);
    return other->type == line->type && share_assignment(other, line);
}

struct remainder remainder_of(const struct workline *line)
{
    return (struct remainder){.line = *line, .covered = COVERS_NOTHING};
}

bool remainder_subtract_line(struct remainder *left, const struct workline *other)
{
    struct workline *line = &left->line;
    if (left->covered == COVERS_ALL || other->exponent != line->exponent)
        return false;
    if (line->type == WORK_TF)
        return other->type == WORK_TF && subtract_levels(left, other);
    if (covers_all(other, line)) {
        left->covered = COVERS_ALL;
        return true;
    }
    if (!pm1_covers(other, line))
        return false;
    line->tests_saved = 0;
    line->b1 = line->b2 = 0;
    left->covered = COVERS_PART;
    return true;
}

/* Whether the result has a factor that the line's own P-1 would find, or that answers its
 * assignment. The line would never come to its test. */
static bool factor_settles(const json_t *result, const struct workline *done,
                           const struct workline *line)
{
    if (line->type == WORK_TF)
        return false;
    if (!share_assignment(done, line) && !pm1_covers(done, line))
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
    if (done.type == WORK_TF && !foreign_result_is_complete(result))
        return false;

    /* A server that assigns a test or an open-ended P-1 anew wants another run: it does not always
     * mark a double check as one. Where the line fixes what is tried, a second run adds nothing. */
    bool is_reassigned =
        done.assignment_id[0] && line->assignment_id[0] && !share_assignment(&done, line);
    bool is_fixed = done.type == WORK_TF || (done.type == WORK_PM1 && line->b1);
    if (is_reassigned && !is_fixed)
        return false;
    return remainder_subtract_line(left, &done);
}

size_t remainder_lines(const struct remainder *left, struct workline lines[REMAINDER_LINES_MAX])
{
    const struct workline *line = &left->line;
    if (left->covered == COVERS_ALL)
        return 0;
    if (line->type != WORK_TF) {
        lines[0] = *line;
        return 1;
    }
    size_t count = 0;
    for (unsigned level = line->bit_lo; level < line->bit_hi; level++) {
        if (left->is_done[level])
            continue;
        if (level == line->bit_lo || left->is_done[level - 1]) {
            lines[count] = *line;
            lines[count++].bit_lo = level;
        }
        lines[count - 1].bit_hi = level + 1;
    }
    return count;
}

enum coverage coverage_by_line(const struct workline *other, const struct workline *line)
{
    struct remainder left = remainder_of(line);
    remainder_subtract_line(&left, other);
    return left.covered;
}

bool coverage_ends_with_factor(const struct workline *line, bool tf_continue)
{
    if (line->type == WORK_CERT || *workline_known_factors(line))
        return false;
    return line->type != WORK_TF || !tf_continue;
}

bool coverage_result_ends(const json_t *result, const struct workline *line, bool tf_continue)
{
    return foreign_result_exponent(result) == line->exponent &&
           coverage_ends_with_factor(line, tf_continue) && foreign_result_has_factor(result);
}
