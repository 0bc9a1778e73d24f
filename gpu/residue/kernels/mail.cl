// Carries on their way from one running group to another.
//
// Nothing orders two groups' accesses, so each 32-bit word has a tag in its lowest bit that flips
// from launch to launch, and the receiver reads until all are fresh. A thread sends a word with the
// low 31 bits of each of its CORE carries, and then their high parts, packed.

#define HIGH_BITS (CARRY_BITS - 31)
#define HIGHS_PER_WORD (31 / HIGH_BITS)
#define HIGH_AT(j) (1 + (j) % HIGHS_PER_WORD * HIGH_BITS)

INLINE volatile global uint *mailbox(volatile global uint *mail, uint tile, uint place)
{
    return mail + tile * (MAIL_WORDS * PLACES) + 2 * place;
}

INLINE uint mail_checksum(const uint *words)
{
    uint checksum = 0;
    EACH (i, 0, MAIL_WORDS)
        checksum ^= words[i];
    return checksum;
}

// Like the next, it returns the checksum of the words.
INLINE uint send_carries(volatile global uint *box, const ulong *carries, uint tag)
{
    uint words[MAIL_WORDS];
    EACH (i, 0, MAIL_WORDS)
        words[i] = tag;
    EACH (j, 0, CORE) {
        const uint high = (uint)(carries[j] >> 31) & ((1u << HIGH_BITS) - 1);
        words[j] += 2 * (uint)carries[j];
        words[CORE + j / HIGHS_PER_WORD] |= high << HIGH_AT(j);
    }
    EACH (i, 0, MAIL_WORDS / 2)
        post_pair(box + 2 * i * PLACES, words[2 * i], words[2 * i + 1]);
    return mail_checksum(words);
}

// Also waits for the box `also` to be filled, unless that is null.
INLINE uint receive_carries(long *carries, volatile global uint *box, volatile global uint *also,
                            uint tag, volatile global Status *status)
{
    uint words[MAIL_WORDS];
    for (uint spins = 0;; spins++) {
        uint stale = also ? collect_pair(also).x ^ tag : 0;
        EACH (i, 0, MAIL_WORDS / 2) {
            const uint2 got = collect_pair(box + 2 * i * PLACES);
            words[2 * i] = got.x, words[2 * i + 1] = got.y;
            stale |= (got.x ^ tag) | (got.y ^ tag);
        }
        if (!(opaque(stale) & 1) || gives_up(spins, status))
            break;
    }
    EACH (j, 0, CORE) {
        const uint packed = words[CORE + j / HIGHS_PER_WORD];
        const int high = (int)(packed << (32 - HIGH_BITS - HIGH_AT(j))) >> (32 - HIGH_BITS);
        carries[j] = upsample(high, words[j]) >> 1;
    }
    return mail_checksum(words);
}
