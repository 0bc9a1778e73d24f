// Waiting for other running groups, and above all for the sweep before.
//
// A sweep's last tiles leave most of the device idle, and its first all wait for memory together.
// With OVERLAP the next sweep starts meanwhile, and reads each point until it is there. The column
// sweep marks what it stores, in a bit that no value uses, and the row sweep does not. So each
// point shows for itself whether it is new, in whatever order the stores arrive.

typedef struct {
    uint round_off; // a float's bits, which order as it does
    uint stalled, ticket;
} Status;

// A wait that runs out sets `stalled`, which ends all others and makes the host discard the
// results.
INLINE bool gives_up(uint spins, volatile global Status *status)
{
    const bool over = spins == SPINS || (spins % 16 == 15 && status->stalled);
    if (over)
        status->stalled = 1;
    return over;
}

#if OVERLAP

#define marked flip_mark

// Takes a butterfly's points as they were first loaded, and leaves them new and unmarked.
INLINE void await_points(Z *v, global const Z *from, uint step, const bool want_marked,
                         volatile global Status *status)
{
    const uint wanted = want_marked ? MARK : 0;
    for (uint spins = 0;; spins++) {
        uint stale = 0;
        EACH (i, 0, FIRST)
            stale |= high_half(v[i].x) ^ wanted;
        if (!(stale & MARK) || gives_up(spins, status))
            break;
        EACH (i, 0, FIRST)
            if ((high_half(v[i].x) ^ wanted) & MARK)
                v[i] = load(from + i * step);
    }
    EACH (i, 0, FIRST)
        v[i] = want_marked ? flip_mark(v[i]) : v[i];
}

#else

#define await_points(v, from, step, want_marked, status)
#define marked(z) (z)

#endif

// Each group calls this once it has all its points. So when the next sweep starts, the one before
// this has stored everything, and no point from before that can pass for new. That takes a point
// which one launch has read from L2 to be there for a later launch too.
INLINE void let_next_sweep_start(void)
{
#if OVERLAP && PTX
    __asm__ volatile("griddepcontrol.launch_dependents;");
#endif
}
