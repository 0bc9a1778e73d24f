/* calculator.h: algebra over batches as nested expressions, for formulas that run seldom.
 * Each result takes the next of the calculator's rooms, until it is cleared. An operand has at
 * least as many members as a result, or just one. */
#pragma once

#include "gpu/residue/batch.h"

struct calculator {
    struct batch *rooms;
    size_t room_count, used;
    size_t members; /* of each result */
};

/* Room for so many results of so many members. Closing one that is all zeros does nothing. */
int calculator_open(struct calculator *c, struct ring *ring, size_t rooms, size_t members,
                    struct error *err);
void calculator_close(struct calculator *c);

/* Gives up all results. Later ones have `members` members, at most as many as at the opening. */
void calculator_clear(struct calculator *c, size_t members);

/* A room, with whatever it holds. */
struct batch calculator_room(struct calculator *c);

/* a b, a + b, a - b, and a + k b for any k but 0. */
struct batch calculator_product(struct calculator *c, struct batch a, struct batch b);
struct batch calculator_sum(struct calculator *c, struct batch a, struct batch b);
struct batch calculator_difference(struct calculator *c, struct batch a, struct batch b);
struct batch calculator_add_multiple(struct calculator *c, struct batch a, int k, struct batch b);

/* k a, for k >= 1. */
struct batch calculator_multiple(struct calculator *c, unsigned k, struct batch a);
