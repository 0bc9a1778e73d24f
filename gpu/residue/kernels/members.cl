// Which registers of a buffer a launch works on.

// A batch, as batch.h has it.
typedef struct {
    uint first, run, skip;
    int step, leap;
} Members;

static inline uint member_index(Members of, uint member)
{
    if (of.run == 1)
        return of.first + member * of.leap;
    const uint j = of.skip + member;
    return of.first + j % of.run * of.step + j / of.run * of.leap;
}
