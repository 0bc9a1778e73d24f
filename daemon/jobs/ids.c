#include "daemon/jobs/ids.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

void id_list_add(struct id_list *list, uint64_t id)
{
    if (list->count == list->room) {
        list->room = 2 * list->room + 1;
        list->ids = memory_resize(list->ids, list->room, sizeof *list->ids);
    }
    list->ids[list->count++] = id;
}

int id_compare(const void *a, const void *b)
{
    const uint64_t *x = a, *y = b;
    return (*x > *y) - (*x < *y);
}

void id_list_sort(struct id_list *list)
{
    if (!list->count)
        return;
    qsort(list->ids, list->count, sizeof *list->ids, id_compare);
    size_t kept = 1;
    for (size_t i = 1; i < list->count; i++)
        if (list->ids[i] != list->ids[kept - 1])
            list->ids[kept++] = list->ids[i];
    list->count = kept;
}

void id_list_move(struct id_list *from, struct id_list *to, size_t most)
{
    size_t first = from->count - MIN(from->count, most);
    for (size_t i = first; i < from->count; i++)
        id_list_add(to, from->ids[i]);
    from->count = first;
}
