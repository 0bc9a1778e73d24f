// One pass of a convolution across registers; transform/convolution_plan.h has the whole method.
//
// A fibre is one pair of points, of one problem, followed through all the registers. A group takes
// some fibres abreast, and gathers a tile of their coefficients in local memory. It does some
// stages of their transforms, and scatters the tile again. In the core pass it has both operands,
// multiplies them within the last stage, and undoes the stages before it scatters.
//
// As in line.cl, a stage replaces one digit of the degree by a digit of the frequency, in place,
// and its twiddles come first. The tile is a stack of planes, each `rows` long and `abreast` wide,
// which all take the same butterflies: one for each point of the pair and, in the core pass, for
// each operand and each input of the core stage.
//
// The structures match those in transform/convolution_plan.h and convolution_task.h.

enum { FORWARD_PASS, CORE_PASS, INVERSE_PASS };
enum { BY_FIRST, BY_SECOND, BY_THIRD, BY_CORE, BY_OUTER }; // the codelets

typedef struct {
    uint codelet, blocks, span_bits, twiddles;
} Stage;

typedef struct {
    uint kind, rows, spacing_bits, abreast_bits, pitch, threads, core_twiddles, stage_count;
    Stage stages[PASS_STAGES];
} Pass;

// The coefficients from `from` up to `to`. Those of problem j start at member j.
typedef struct {
    uint buffer, operand, from, to;
    int step;
    Members start;
} Stretch;

// How the pairs lie in a register, and which of them is the launch's first fibre.
typedef struct {
    uint pairs, places, bodies, minor_halves, first_pair, first_problem;
} Layout;

typedef struct {
    Pass pass;
    Layout ring, source, destination;
    uint fibres, inputs, outputs, scales;
    Stretch stretches[STRETCHES]; // the inputs, and then the outputs
} Task;

// A group's tile, and a thread's fibre in it.
typedef struct {
    Slots slots;
    uint rows, pitch, abreast_bits, input_bits; // a row has 2^input_bits successive coefficients
    uint block, first_degree, spacing_bits;
    uint column, fibre;
} Tile;

INLINE uint low_bits(uint x, uint bits)
{
    return x & ((1u << bits) - 1);
}

// Where one point of a thread's fibre lies in the registers of an allocation.
typedef struct {
    uint problem, cell, bodies, minor_halves;
} Site;

INLINE Site find_site(Layout layout, uint fibre, uint side)
{
    const uint along = layout.first_pair + fibre, pair = along % layout.pairs;
    return (Site){layout.first_problem + along / layout.pairs,
                  2 * pair - pair % layout.places + side * layout.places, layout.bodies,
                  layout.minor_halves};
}

INLINE Z load_point(global const Body *at, Site site)
{
#if HYBRID
    global const Minor *minor = (global const Minor *)(at + site.minor_halves);
    return (Z){load_body(at + site.cell), load_minor(minor + site.cell)};
#else
    return load_body(at + site.cell);
#endif
}

INLINE void store_point(global Body *at, Site site, Z z)
{
#if HYBRID
    store_body(at + site.cell, z.major, false);
    store_minor((global Minor *)(at + site.minor_halves) + site.cell, z.minor, false);
#else
    store_body(at + site.cell, z, false);
#endif
}

INLINE Z zero_point(void)
{
#if HYBRID
    return (Z){(major_Z)0, (Minor)0};
#else
    return (Z)0;
#endif
}

// A thread's share of the coefficients that are both in a stretch and in the tile. Neighbouring
// threads take the fibres, then the two points of a pair, and then the coefficients.
typedef struct {
    uint first, lap, count, plane;
    long offset, step; // in bodies
} Share;

// The tile's coefficients that come before that degree.
INLINE uint count_below(Tile tile, uint degree)
{
    const uint gap = degree - min(degree, tile.first_degree);
    return min((gap + (1u << tile.spacing_bits) - 1) >> tile.spacing_bits,
               tile.rows << tile.input_bits);
}

INLINE uint own_side(Tile tile)
{
    return (uint)get_local_id(0) >> tile.abreast_bits & 1;
}

INLINE Share own_share(Tile tile, Stretch stretch, Site site)
{
    const uint lap = (uint)get_local_size(0) >> (tile.abreast_bits + 1);
    const uint at =
        count_below(tile, stretch.from) + ((uint)get_local_id(0) >> (tile.abreast_bits + 1));
    const uint end = count_below(tile, stretch.to);

    const uint start = member_index(stretch.start, site.problem);
    const uint degree = tile.first_degree + (at << tile.spacing_bits);
    const uint first = start + (degree - stretch.from) * stretch.step;
    return (Share){
        .first = at,
        .lap = lap,
        .count = (max(at, end) - at + lap - 1) >> (31 - clz(lap)),
        .plane = (2 * stretch.operand << tile.input_bits) + own_side(tile),
        .offset = (long)first * site.bodies,
        .step = ((long)stretch.step * lap << tile.spacing_bits) * site.bodies,
    };
}

INLINE uint slot_of(Tile tile, Share share, uint i)
{
    const uint at = share.first + i * share.lap;
    return (share.plane + 2 * low_bits(at, tile.input_bits)) * tile.pitch +
           (at >> tile.input_bits << tile.abreast_bits) + tile.column;
}

INLINE void clear(Tile tile, Share share)
{
    for (uint i = 0; i < share.count; i++)
        put(tile.slots, slot_of(tile, share, i), zero_point());
}

#define COPIES (CACHE_POLICIES && !HYBRID)
#define LOADS 4 // that are under way at once, if they go through registers

#if COPIES
// As start_copy(), but L2 fetches the whole cache line, of which other groups will want the rest.
INLINE void start_copy_of_line(local Body *to, global const Body *from)
{
    __asm__ volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;"
                     :
                     : "r"((uint)(ulong)to), "l"(from)
                     : "memory");
}
#endif

INLINE void gather(Tile tile, Share share, global const Body *buffer, Site site)
{
    global const Body *from = buffer + share.offset;
#if COPIES
    for (uint i = 0; i < share.count; i++)
        start_copy_of_line(tile.slots + slot_of(tile, share, i), from + i * share.step + site.cell);
#else
    for (uint done = 0; done < share.count; done += LOADS) {
        Z z[LOADS];
        EACH (i, 0, LOADS)
            z[i] = load_point(from + min(done + i, share.count - 1) * share.step, site);
        EACH (i, 0, LOADS)
            if (done + i < share.count)
                put(tile.slots, slot_of(tile, share, done + i), z[i]);
    }
#endif
}

INLINE void scatter(Tile tile, Share share, global Body *buffer, Site site, bool scales, Root scale)
{
    for (uint i = 0; i < share.count; i++) {
        Z z = get(tile.slots, slot_of(tile, share, i));
        if (scales)
            z = rescale(mul(z, scale));
        else
            z = tighten(z);
        store_point(buffer + share.offset + i * share.step, site, z);
    }
}

#define WIDEST 16

// The twiddle of a butterfly's input i > 0 is w[i - 1], the i-th power of one root. Where
// multiplying is cheaper than reading, most are products of two others.
INLINE Root twiddle(global const Root *w, const int i, const int radix)
{
    const int rest = i % (radix > 4 ? 4 : 2);
    if (DERIVE && rest != 0 && rest != i)
        return compose(w[i - rest - 1], w[rest - 1]);
    return w[i - 1];
}

// The FIRST radix has the odd factor. It is only ever the very first stage, which has no twiddles.
INLINE void butterfly(Slots at, uint step, global const Root *w, const int codelet, const int radix)
{
    Z v[WIDEST];
    EACH (i, 0, WIDEST) {
        if (i < radix)
            v[i] = get(at, i * step);
        if (i < radix && codelet != BY_FIRST)
            v[i] = i ? mul(v[i], twiddle(w, i, radix)) : tighten(v[i]);
    }
    if (codelet == BY_FIRST)
        dft_first(v);
    else if (codelet == BY_SECOND)
        dft_second(v);
    else if (codelet == BY_THIRD)
        dft_third(v);
    else if (codelet == BY_CORE)
        dft_core(v);
    else
        dft_outer(v);
    EACH (i, 0, WIDEST)
        if (i < radix)
            put(at, i * step, v[i]);
}

INLINE void undo_butterfly(Slots at, uint step, global const Root *w, const int codelet,
                           const int radix)
{
    Z v[WIDEST];
    EACH (i, 0, WIDEST)
        if (i < radix)
            v[i] = get(at, i * step);
    if (codelet == BY_FIRST)
        inverse_first(v);
    else if (codelet == BY_SECOND)
        inverse_second(v);
    else if (codelet == BY_THIRD)
        inverse_third(v);
    else if (codelet == BY_CORE)
        inverse_core(v);
    else
        inverse_outer(v);
    EACH (i, 0, WIDEST)
        if (i < radix && codelet != BY_FIRST)
            v[i] = i ? mul_conjugate(v[i], twiddle(w, i, radix)) : tighten(v[i]);
    EACH (i, 0, WIDEST)
        if (i < radix)
            put(at, i * step, v[i]);
}

// Neighbouring threads take the fibres and then the planes, and so share their twiddles.
INLINE void stage_of_radix(Tile tile, Stage stage, uint plane_bits, global const Root *twiddles,
                           const bool inverse, const int codelet, const int radix)
{
    const uint across_bits = plane_bits + tile.abreast_bits;
    const uint count = stage.blocks << (stage.span_bits + across_bits);
    const uint step = 1u << (stage.span_bits + tile.abreast_bits);
    twiddles += stage.twiddles + tile.block * stage.blocks * (radix - 1);
    for (uint id = get_local_id(0); id < count; id += get_local_size(0)) {
        const uint along = id >> across_bits, block = along >> stage.span_bits;
        const uint row = (block * radix << stage.span_bits) + low_bits(along, stage.span_bits);
        const uint plane = low_bits(id, across_bits) >> tile.abreast_bits;
        const Slots at =
            slots_from(tile.slots, plane * tile.pitch + (row << tile.abreast_bits) + tile.column);
        if (inverse)
            undo_butterfly(at, step, twiddles + block * (radix - 1), codelet, radix);
        else
            butterfly(at, step, twiddles + block * (radix - 1), codelet, radix);
    }
}

// In the first 2^plane_bits planes.
INLINE void run_stage(Tile tile, Stage stage, uint plane_bits, global const Root *twiddles,
                      const bool inverse)
{
    if (stage.codelet == BY_FIRST)
        stage_of_radix(tile, stage, plane_bits, twiddles, inverse, BY_FIRST, FIRST);
    else if (stage.codelet == BY_SECOND)
        stage_of_radix(tile, stage, plane_bits, twiddles, inverse, BY_SECOND, SECOND);
    else if (stage.codelet == BY_THIRD)
        stage_of_radix(tile, stage, plane_bits, twiddles, inverse, BY_THIRD, THIRD);
    else if (stage.codelet == BY_CORE)
        stage_of_radix(tile, stage, plane_bits, twiddles, inverse, BY_CORE, CORE);
    else if (OUTER > 1)
        stage_of_radix(tile, stage, plane_bits, twiddles, inverse, BY_OUTER, OUTER);
}

INLINE void enter_core(Z *v, Slots at, uint step, global const Root *w)
{
    EACH (i, 0, CORE)
        v[i] = i ? mul(get(at, i * step), twiddle(w, i, CORE)) : tighten(get(at, 0));
    dft_core(v);
    EACH (i, 0, CORE)
        v[i] = tighten(v[i]);
}

INLINE void leave_core(Z *v, Slots at, uint step, global const Root *w)
{
    inverse_core(v);
    EACH (i, 0, CORE)
        put(at, i * step, i ? mul_conjugate(v[i], twiddle(w, i, CORE)) : tighten(v[i]));
}

// The core stage of both operands, their product as in multiply_points() of columns.cl, and the
// stage undone, into the planes of the first operand. `weight` is the fibre's (1 + w) / 4.
INLINE void multiply_tile(Tile tile, Root weight, global const Root *twiddles,
                          global const Root *duals)
{
    for (uint id = get_local_id(0); id < tile.rows << tile.abreast_bits; id += get_local_size(0)) {
        const uint own = (tile.block * tile.rows + (id >> tile.abreast_bits)) * (CORE - 1);
        const uint step = 2 * tile.pitch;
        const Slots left = slots_from(tile.slots, id), right = slots_from(left, CORE * step);
        Z a[CORE], b[CORE], c[CORE], d[CORE];
        enter_core(a, left, step, twiddles + own);
        enter_core(b, slots_from(left, tile.pitch), step, twiddles + own);
        enter_core(c, right, step, twiddles + own);
        enter_core(d, slots_from(right, tile.pitch), step, twiddles + own);
        EACH (j, 0, CORE) {
            const Z u = mul(product(tighten(sub(a[j], b[j])), tighten(sub(c[j], d[j]))), weight);
            a[j] = mul_sub(a[j], c[j], u);
            b[j] = mul_sub(b[j], d[j], u);
        }
        leave_core(a, left, step, duals + own);
        leave_core(b, slots_from(left, tile.pitch), step, duals + own);
    }
}

// `roots` has one factor for each place, and then one for each run of places.
INLINE Root find_weight(Layout ring, uint fibre, global const Root *roots)
{
    const uint pair = (ring.first_pair + fibre) % ring.pairs;
    const Root w = compose(roots[pair % ring.places], roots[ring.places + pair / ring.places]);
    return quarter_of_one_plus(rotatable(w));
}

// A launch does not depend on the one just before it, but may on any earlier. So the next may start
// once all of this one's groups have, and the one before has ended. One group waits for that.
INLINE void let_next_launch_start(void)
{
#if OVERLAPS
    if (get_group_id(0) == 0)
        __asm__ volatile("griddepcontrol.wait;" ::: "memory");
    __asm__ volatile("griddepcontrol.launch_dependents;");
#endif
}

#if LAUNCH_BRINGS_TILE
DECLARE_LAUNCH_LOCAL_MEMORY;
#endif

#define PARAMETER(n) , global Body *buffer##n
#define IF_NAMED(n) stretch.buffer == n ? buffer##n:
#define BUFFER_OF_STRETCH (EACH_BUFFER(IF_NAMED)(global Body *) 0)

// A table of twiddles starts with 1 / length. The group's size is a power of two.
kernel void convolve(const Task task, global const Root *twiddles, global const Root *duals,
                     global const Root *roots EACH_BUFFER(PARAMETER))
{
#if LAUNCH_BRINGS_TILE
    local Body *const memory = (local Body *)LAUNCH_LOCAL_MEMORY();
#else
    local Body memory[TILE_BODIES];
#endif
    const uint kind = task.pass.kind, abreast_bits = task.pass.abreast_bits;
    const uint input_bits = kind == CORE_PASS ? 2 : 0, plane_bits = kind == CORE_PASS ? 4 : 1;
    const uint across = (task.fibres + (1u << abreast_bits) - 1) >> abreast_bits;
    const uint group = get_group_id(0), along = group / across;
    const uint column = low_bits(get_local_id(0), abreast_bits);
    const uint fibre = (group % across << abreast_bits) + column;
    const uint block = along >> task.pass.spacing_bits;
    const Tile tile = {
        .slots = slots_in(memory, task.pass.pitch << plane_bits, WHOLE),
        .rows = task.pass.rows,
        .pitch = task.pass.pitch,
        .abreast_bits = abreast_bits,
        .input_bits = input_bits,
        .block = block,
        .first_degree = (block * task.pass.rows << (input_bits + task.pass.spacing_bits)) +
                        low_bits(along, task.pass.spacing_bits),
        .spacing_bits = task.pass.spacing_bits,
        .column = column,
        .fibre = min(fibre, task.fibres - 1), // spare columns repeat the last, and store nothing
    };

    if (!DUALS)
        duals = twiddles; // which the compiler then need not read twice
    let_next_launch_start();
    const Site source = find_site(task.source, tile.fibre, own_side(tile));
    for (uint i = 0; i < task.inputs; i++) {
        const Stretch stretch = task.stretches[i];
        const Share share = own_share(tile, stretch, source);
        if (stretch.buffer == NO_BUFFER)
            clear(tile, share);
        else
            gather(tile, share, BUFFER_OF_STRETCH, source);
    }
    const Root weight = find_weight(task.ring, tile.fibre, roots);
#if COPIES
    finish_copies();
#endif
    // An output may be an input that another thread has just loaded.
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    const uint forward_stages = kind == INVERSE_PASS ? 0 : task.pass.stage_count;
    for (uint i = 0; i < forward_stages; i++) {
        run_stage(tile, task.pass.stages[i], plane_bits, twiddles, false);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (kind == CORE_PASS)
        multiply_tile(tile, weight, twiddles + task.pass.core_twiddles,
                      duals + task.pass.core_twiddles);
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint inverse_stages = kind == FORWARD_PASS ? 0 : task.pass.stage_count;
    for (uint i = inverse_stages; i > 0; i--) {
        run_stage(tile, task.pass.stages[i - 1], input_bits + 1, duals, true);
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    const Site destination = find_site(task.destination, tile.fibre, own_side(tile));
    for (uint i = 0; i < task.outputs && fibre < task.fibres; i++) {
        const Stretch stretch = task.stretches[task.inputs + i];
        scatter(tile, own_share(tile, stretch, destination), BUFFER_OF_STRETCH, destination,
                task.scales, twiddles[0]);
    }
}
