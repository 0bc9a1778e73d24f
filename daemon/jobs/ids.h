/* ids.h: a growing list of job numbers or exponents. Free `ids` when done. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct id_list {
    uint64_t *ids;
    size_t count, room;
};

void id_list_add(struct id_list *list, uint64_t id);

/* Into ascending order, with each once. */
void id_list_sort(struct id_list *list);

/* Moves so many, or all that there are, from the end of one list to the other. */
void id_list_move(struct id_list *from, struct id_list *to, size_t most);

/* For qsort and bsearch, on anything that begins with a uint64_t. */
int id_compare(const void *a, const void *b);
