/* What the two FP64 testers share. Every rounding in them is deliberate. */
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

/* Added to a number below 2^51 in size, this rounds it to an integer. */
#define ROUNDER 0x1.8p52

INLINE double power_of_two(uint exponent)
{
    return as_double((ulong)(1023 + exponent) << 52);
}

/* A run's first candidate is exactly top + bottom, with bottom < 2^48. */
INLINE double first_top(struct tf_run run)
{
    return (double)(upsample(run.first[2], run.first[1]) >> 16) * 0x1p48;
}

INLINE double first_bottom(struct tf_run run)
{
    return (double)upsample(run.first[1] & 0xffff, run.first[0]);
}

/* hi + lo, for two integers, as tf_spot_check holds it. */
INLINE long2 export_sum(double hi, double lo)
{
    const double unit = power_of_two(TF_RESIDUE_SHIFT), units = trunc(hi / unit);
    return (long2)((long)fma(-units, unit, hi) + (long)lo, (long)units);
}
