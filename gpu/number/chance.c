#include "gpu/number/chance.h"

#include <math.h>
#include <pthread.h>

enum { RHO_LIMIT = 10, RHO_STEPS = 256, STAGE2_STEPS = 32 };

static double rho_table[RHO_LIMIT * RHO_STEPS + 1];

/* u rho(u) is the integral of rho from u - 1 to u. Unlike the differential equation, that adds only
 * positive terms, so the trapezoid rule stays accurate as rho falls to 1e-11. */
static void tabulate_rho(void)
{
    for (int i = 0; i <= RHO_STEPS; i++)
        rho_table[i] = 1;
    for (int i = RHO_STEPS + 1; i <= RHO_LIMIT * RHO_STEPS; i++) {
        double sum = rho_table[i - RHO_STEPS] / 2;
        for (int j = i - RHO_STEPS + 1; j < i; j++)
            sum += rho_table[j];
        rho_table[i] = sum / (i - 0.5);
    }
}

/* Dickman's function: the chance that a number near x^u has no prime factor above x. */
static double rho(double u)
{
    if (u < 0 || u >= RHO_LIMIT)
        return 0;
    int i = (int)(u * RHO_STEPS);
    return rho_table[i] + (u * RHO_STEPS - i) * (rho_table[i + 1] - rho_table[i]);
}

/* The chance that a number near B1^a is B1-smooth, but for at most one prime up to B1^r. */
static double smooth_enough(double a, double r)
{
    static pthread_once_t tabulated = PTHREAD_ONCE_INIT;
    pthread_once(&tabulated, tabulate_rho);

    double chance = rho(a), width = (r - 1) / STAGE2_STEPS;
    for (int i = 0; width > 0 && i < STAGE2_STEPS; i++) {
        double t = 1 + (i + 0.5) * width;
        chance += rho(a - t) / t * width;
    }
    return fmin(chance, 1);
}

double pm1_chance(uint64_t p, double bits, uint64_t b1, uint64_t b2)
{
    /* Factors are 2 k p + 1, and there are 1/w of them in each bit around 2^w. */
    const double slice = 0.25;
    double free_bits = 1 + log2((double)p), b1_bits = log2(fmax((double)b1, 2));
    double r = log2(fmax((double)b2, 2)) / b1_bits;
    double lowest = fmax(bits, free_bits);
    double highest = fmin(free_bits + RHO_LIMIT * b1_bits, (double)p);

    double expected = 0;
    for (int i = 0; lowest + i * slice < highest; i++) {
        double w = lowest + (i + 0.5) * slice;
        expected += slice / w * smooth_enough((w - free_bits) / b1_bits, r);
    }
    return 1 - exp(-expected);
}

double ecm_chance(uint64_t b1, uint64_t b2)
{
    /* Such a curve's order is as smooth as a number near B1^a. This line through the usual bounds
     * for 20 to 60 digits gives a. */
    const double b1_log = log(fmax((double)b1, 2));
    return smooth_enough(2.85 + 0.2 * b1_log, log(fmax((double)b2, 2)) / b1_log);
}
