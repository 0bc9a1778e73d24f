// Waiting for other running groups, and above all for the sweep before.
//
// A sweep's last tiles leave most of the device idle, and its first all wait for memory together.
// So on cards that allow it, the next sweep starts meanwhile, in one of two ways.
//
// With EARLY_START it reads its tables, and then waits until the sweep before has ended.
//
// With STAMPS it reads each point until that point is there. The column sweep stamps what it
// stores, in a bit that no value uses, and the row sweep does not. So each point shows for itself
// whether it is new, in whatever order the stores arrive.

// Each member of a launch has its own.
typedef struct {
    uint round_off; // a float's bits, which order as it does
    uint stalled, ticket;
} Status;

// Ends all waits, and makes the host discard the results.
INLINE void declare_stall(volatile global Status *status)
{
    post_word(&status->stalled, 1);
}

// Every wait is bounded by this.
INLINE bool gives_up(uint spins, volatile global Status *status)
{
    const bool over = spins == SPINS || (spins % 16 == 15 && collect_word(&status->stalled));
    if (over)
        declare_stall(status);
    return over;
}

// Each group calls this before it loads a point.
INLINE void await_last_sweep(void)
{
#if EARLY_START && PTX
    __asm__ volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

#if STAMPS

#define stamped flip_stamp

// Takes a butterfly's points as they were first loaded, and leaves them new and unstamped.
INLINE void await_points(Z *v, global const Z *in, uint at, uint step, const bool want_stamped,
                         volatile global Status *status)
{
    const uint wanted = want_stamped ? STAMP : 0;
    for (uint spins = 0;; spins++) {
        uint stale = 0;
        EACH (i, 0, FIRST)
            stale |= high_half(v[i].x) ^ wanted;
        if (!(stale & STAMP) || gives_up(spins, status))
            break;
        EACH (i, 0, FIRST)
            if ((high_half(v[i].x) ^ wanted) & STAMP)
                v[i] = load(in, at, i * step, WHOLE);
    }
    if (want_stamped)
        EACH (i, 0, FIRST)
            v[i] = flip_stamp(v[i]);
}

#else

#define await_points(v, in, at, step, want_stamped, status)
#define stamped(z) (z)

#endif

// Each group calls this once it has all its points. So when the next sweep starts, the one before
// this has stored everything, and no point from before that can pass for new. With STAMPS, that
// takes a point which one launch has read from L2 to be there for a later launch too. No document
// promises so, and stress.c therefore tries each card first.
INLINE void let_next_sweep_start(void)
{
#if (STAMPS || EARLY_START) && PTX
    __asm__ volatile("griddepcontrol.launch_dependents;");
#endif
}
