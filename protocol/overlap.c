#include "protocol/overlap.h"

#include <strings.h>

#include "protocol/divisor.h"

bool overlap_share_assignment(const struct workline *a, const struct workline *b)
{
    return a->assignment_id[0] && strcasecmp(a->assignment_id, b->assignment_id) == 0;
}

bool overlap_share_cofactor(const struct workline *a, const struct workline *b)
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

bool overlap_repeats_test(const struct workline *other, const struct workline *line)
{
    if (other->type != line->type || !overlap_share_cofactor(other, line))
        return false;
    return !line->double_check || other->double_check || overlap_share_assignment(other, line);
}

enum coverage overlap_subtract_assignment(struct remainder *left, const struct workline *other)
{
    if (other->type == left->line.type && overlap_share_assignment(other, &left->line))
        return COVERS_ALL;
    return COVERS_NOTHING;
}
