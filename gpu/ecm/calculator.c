#include "gpu/ecm/calculator.h"

#include <stdlib.h>

#include "base/memory.h"

int calculator_open(struct calculator *c, struct ring *ring, size_t rooms, size_t members,
                    struct error *err)
{
    *c = (struct calculator){memory_new(rooms, sizeof *c->rooms), rooms, .members = members};
    for (size_t i = 0; i < rooms; i++) {
        if (batch_new(&c->rooms[i], ring, members, err) < 0) {
            calculator_close(c);
            return -1;
        }
    }
    return 0;
}

void calculator_close(struct calculator *c)
{
    for (size_t i = 0; i < c->room_count; i++)
        batch_free(&c->rooms[i]);
    free(c->rooms);
    *c = (struct calculator){0};
}

void calculator_clear(struct calculator *c, size_t members)
{
    c->used = 0;
    c->members = members;
}

struct batch calculator_room(struct calculator *c)
{
    if (c->used == c->room_count)
        abort(); /* no input changes how many a formula takes */
    return batch_part(c->rooms[c->used++], 0, c->members);
}

struct batch calculator_product(struct calculator *c, struct batch a, struct batch b)
{
    const struct batch x = calculator_room(c);
    batch_multiply(x, just(a), just(b));
    return x;
}

struct batch calculator_sum(struct calculator *c, struct batch a, struct batch b)
{
    const struct batch x = calculator_room(c);
    batch_add(x, plus(a, b));
    return x;
}

struct batch calculator_difference(struct calculator *c, struct batch a, struct batch b)
{
    const struct batch x = calculator_room(c);
    batch_add(x, minus(a, b));
    return x;
}

/* By doubling and adding, as a constant would have to come from the host. */
struct batch calculator_multiple(struct calculator *c, unsigned k, struct batch a)
{
    const struct batch x = calculator_room(c);
    batch_copy(x, a);
    for (int bit = 30 - __builtin_clz(k); bit >= 0; bit--) {
        batch_add(x, plus(x, x));
        if (k >> bit & 1)
            batch_add(x, plus(x, a));
    }
    return x;
}

struct batch calculator_add_multiple(struct calculator *c, struct batch a, int k, struct batch b)
{
    const struct batch x = calculator_multiple(c, (unsigned)abs(k), b);
    batch_add(x, k > 0 ? plus(a, x) : minus(a, x));
    return x;
}
