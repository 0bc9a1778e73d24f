/* exercise.h: made-up work, on which shapes are checked and timed. */
#pragma once

#include "gpu/residue/transform/sweeps.h"

/* A dense and irregular number below 2^bits, made in linear time. */
void exercise_number(mpz_t number, uint64_t bits);

/* Gives each member of x that value. */
int exercise_fill(struct sweeps *sweeps, struct batch x, mpz_t *value, struct error *err);

/* Squares x in place so many times in a row, as a test does, so that sweeps overlap if they can. */
int exercise_square(struct sweeps *sweeps, struct batch x, unsigned times, struct error *err);
