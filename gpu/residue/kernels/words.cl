// Between a residue's `length` signed words and its p plain bits, in limbs of 64. Doing this on the
// device leaves a quarter as much to send, and next to nothing for the host to do.
// The members of a batch follow one another, in both buffers.

ulong word_start(ulong word, ulong p, ulong length)
{
    return (p * word + length - 1) / length;
}

// The bits from `start` up, of a number that has `count` limbs.
ulong bits_from(global const ulong *limbs, ulong count, ulong start)
{
    const ulong at = start / 64, shift = start % 64;
    const ulong low = at < count ? limbs[at] : 0, high = at + 1 < count ? limbs[at + 1] : 0;
    return low >> shift | high << 1 << (63 - shift);
}

// A digit whose top bit is set is taken as negative, and the next word makes up for that with a 1.
// So each word lies within half its range of zero, and no carry runs further.
kernel void unpack(global long *words, global const ulong *limbs, ulong p, ulong length,
                   ulong count, uint members)
{
    const ulong member = get_global_id(0) / length, i = get_global_id(0) % length;
    if (member >= members)
        return;
    words += member * length;
    limbs += member * count;
    const ulong start = word_start(i, p, length), size = word_start(i + 1, p, length) - start;
    const long digit = (long)(bits_from(limbs, count, start) << (64 - size)) >> (64 - size);
    words[i] = digit + (long)(bits_from(limbs, count, (i ? start : p) - 1) & 1);
}

// Each of `count` threads sums the words that start in its STRIP limbs. What is left over is a
// signed carry into the next strip; these follow the limbs.
kernel void pack(global const long *words, global ulong *limbs, ulong p, ulong length, ulong count,
                 uint members)
{
    const ulong member = get_global_id(0) / count, strip = get_global_id(0) % count;
    if (member >= members)
        return;
    words += member * length;
    limbs += member * count * (STRIP + 1);
    ulong i = strip ? (64 * STRIP * strip - 1) * length / p + 1 : 0;
    ulong low = 0, high = 0;
    for (ulong limb = STRIP * strip; limb < STRIP * (strip + 1); limb++) {
        for (ulong start; i < length && (start = word_start(i, p, length)) / 64 == limb; i++) {
            const ulong part = (ulong)words[i] << start % 64;
            low += part;
            high += (ulong)(words[i] >> 1 >> (63 - start % 64)) + (low < part);
        }
        limbs[limb] = low;
        low = high;
        high = (ulong)((long)high >> 63);
    }
    limbs[STRIP * count + strip] = low;
}
