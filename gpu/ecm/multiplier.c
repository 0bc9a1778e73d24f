#include "gpu/ecm/multiplier.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "protocol/product.h"

static double cost_with(double bits, size_t entries)
{
    const double doubling = edwards_cost(EDWARDS_DOUBLE), both = edwards_cost(EDWARDS_DOUBLE_ADD);
    const double negation = edwards_cost(EDWARDS_NEGATE);
    const double entry = edwards_cost(EDWARDS_LOAD) + both + negation + edwards_cost(EDWARDS_STORE);
    const double additions = bits / (log2((double)entries) + 3);
    return (double)entries * entry + bits * doubling + additions * (both - doubling + negation / 2);
}

size_t multiplier_entries(double bits, size_t most_entries)
{
    size_t entries = 1;
    while (2 * entries <= most_entries && cost_with(bits, 2 * entries) < cost_with(bits, entries))
        entries *= 2;
    return entries;
}

double multiplier_cost(double bits, size_t most_entries)
{
    return cost_with(bits, multiplier_entries(bits, most_entries));
}

static void append(struct calls *calls, enum edwards_formula formula, size_t entry)
{
    calls->list = memory_grow(calls->list, calls->count, sizeof *calls->list);
    calls->list[calls->count++] = (struct call){(uint16_t)formula, (uint16_t)entry};
}

/* Entry e is (2 e + 1) P. That is 2 e P + P if e is odd, and else 2 (e + 1) P - P. */
static void fill_table(struct calls *calls, size_t entries)
{
    append(calls, EDWARDS_STORE, 0);
    for (size_t e = 1; e < entries; e++) {
        const bool subtracts = e % 2 == 0;
        append(calls, EDWARDS_LOAD, e / 2);
        if (subtracts)
            append(calls, EDWARDS_NEGATE, 0);
        append(calls, EDWARDS_DOUBLE_ADD, 0);
        if (subtracts)
            append(calls, EDWARDS_NEGATE, 0);
        append(calls, EDWARDS_STORE, e);
    }
}

/* Each digit is 0, or odd and of less than 2 entries in size. Returns the place of the highest. */
static size_t signed_digits(int16_t *digits, const mpz_t number, size_t entries)
{
    const int width = __builtin_ctzl(entries) + 2;
    const size_t bits = mpz_sizeinbase(number, 2);
    size_t top = 0;
    int carry = 0;
    for (size_t at = 0; at < bits || carry;) {
        if (mpz_tstbit(number, at) == carry) {
            at++;
            continue;
        }
        int digit = carry;
        for (int k = 0; k < width; k++)
            digit += mpz_tstbit(number, at + (size_t)k) << k;
        carry = digit >> (width - 1);
        digits[at] = (int16_t)(digit - (carry << width));
        top = at;
        at += (size_t)width;
    }
    return top;
}

/* To subtract an entry, it negates the point, adds, and remembers that the sign is wrong. */
static void take_digits(struct calls *calls, const mpz_t number, size_t entries)
{
    int16_t *digits = memory_new(mpz_sizeinbase(number, 2) + 1, sizeof *digits);
    size_t at = signed_digits(digits, number, entries);
    append(calls, EDWARDS_LOAD, (size_t)digits[at] / 2);
    bool is_negated = false;
    while (at-- > 0) {
        if (digits[at] == 0) {
            append(calls, EDWARDS_DOUBLE, 0);
            continue;
        }
        if (is_negated != (digits[at] < 0))
            append(calls, EDWARDS_NEGATE, 0);
        is_negated = digits[at] < 0;
        append(calls, EDWARDS_DOUBLE_ADD, (size_t)abs(digits[at]) / 2);
    }
    free(digits);
}

/* No check of the point could tell a wrong multiple, so the calls are first made on digests. */
static bool calls_multiply_by(const struct calls *calls, const mpz_t number)
{
    mpz_t minus_one;
    mpz_init_set_si(minus_one, -1);
    const uint64_t negative = product_digest(minus_one);
    mpz_clear(minus_one);

    uint64_t table[MULTIPLIER_MOST_ENTRIES] = {0}, point = 1;
    for (size_t i = 0; i < calls->count; i++) {
        uint64_t *entry = &table[calls->list[i].entry % MULTIPLIER_MOST_ENTRIES];
        switch (calls->list[i].formula) {
        case EDWARDS_DOUBLE:
            point = product_digest_of(point, 2, 0);
            break;
        case EDWARDS_DOUBLE_ADD:
            point = product_digest_of(point, 2, *entry);
            break;
        case EDWARDS_NEGATE:
            point = product_digest_of(point, negative, 0);
            break;
        case EDWARDS_STORE:
            *entry = point;
            break;
        default:
            point = *entry;
        }
    }
    const uint64_t wanted = product_digest(number);
    return point == wanted || product_digest_of(point, negative, 0) == wanted;
}

struct calls multiplier_calls(const mpz_t number, size_t most_entries)
{
    const size_t entries = multiplier_entries((double)mpz_sizeinbase(number, 2), most_entries);
    for (unsigned tries = 1;; tries++) {
        struct calls calls = {0};
        fill_table(&calls, entries);
        take_digits(&calls, number, entries);
        if (calls_multiply_by(&calls, number))
            return calls;
        free(calls.list);
        product_note_fault("the digits of a multiplier", tries);
    }
}
