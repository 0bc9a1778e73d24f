// Where points lie in local memory.

// Which halves of a hybrid point a group works on. Nothing of the other half is loaded or stored,
// and so the compiler drops its arithmetic. A point of any other field is always WHOLE.
enum { MAJOR = 1, MINOR = 2, WHOLE = MAJOR | MINOR };

#if HYBRID

// Points in local memory, as two arrays. A half that is there alone has the start of the memory.
typedef struct {
    local Body *major;
    local Minor *minor;
    int halves;
} Slots;

INLINE Slots slots_in(local Body *memory, const uint count, const int halves)
{
    return (Slots){memory, (local Minor *)(halves == WHOLE ? memory + count : memory), halves};
}

INLINE Slots slots_from(Slots slots, uint first)
{
    return (Slots){slots.major + first, slots.minor + first, slots.halves};
}

INLINE Z get(Slots slots, uint at)
{
    Z z = {0, 0};
    if (slots.halves & MAJOR)
        z.major = slots.major[at];
    if (slots.halves & MINOR)
        z.minor = slots.minor[at];
    return z;
}

INLINE void put(Slots slots, uint at, Z z)
{
    if (slots.halves & MAJOR)
        slots.major[at] = major_storable(z.major);
    if (slots.halves & MINOR)
        slots.minor[at] = z.minor;
}

#else

typedef local Z *Slots;
#define slots_in(memory, count, halves) (memory)
#define slots_from(slots, first) ((slots) + (first))
#define get(slots, at) ((slots)[at])
#define put(slots, at, z) ((slots)[at] = storable(z))

#endif
