#include "gpu/pm1/window.h"

#include <sys/param.h>

int window_open(struct window *window, struct scan *scan, struct error *err)
{
    const size_t size = scan->scheme.window, piece_size = scan->scheme.piece;
    *window = (struct window){size, piece_size};
    for (size_t i = 0; i * piece_size < size; i++)
        if (scan_allocate(scan, &window->pieces[i], MIN(piece_size, size - i * piece_size), err) <
            0)
            return -1;
    return 0;
}

struct batch window_part(const struct window *window, uint64_t first, size_t count)
{
    const size_t slot = first % window->size, at = slot % window->piece_size;
    const struct batch piece = window->pieces[slot / window->piece_size];
    return batch_part(piece, at, MIN(count, piece.count - at));
}

struct sequence window_sequence(const struct window *window, uint64_t first, size_t count)
{
    struct sequence sequence = {0};
    while (sequence.count < count)
        sequence_add(&sequence,
                     window_part(window, first + sequence.count, count - sequence.count));
    return sequence;
}
