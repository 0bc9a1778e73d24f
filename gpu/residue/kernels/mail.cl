// Carries on their way from one running group to another.
//
// Nothing orders two groups' accesses, so each 32-bit word has a tag in its lowest bit that flips
// from launch to launch, and the receiver reads until all are fresh. A thread sends 31 bits of each
// of its CORE carries in a word, or 62 in two, and then their high parts, packed.

#define FULL_WORDS ((CARRY_BITS - 1) / 31)
#define HIGH_BITS (CARRY_BITS - 31 * FULL_WORDS)
#define HIGHS_PER_WORD (31 / HIGH_BITS)
#define HIGH_WORD(j) (FULL_WORDS * CORE + (j) / HIGHS_PER_WORD)
#define HIGH_AT(j) (1 + (j) % HIGHS_PER_WORD * HIGH_BITS)

// A carry's parts, and carry j from the words that came and its high part.
#if FULL_WORDS == 1
#define low_part(carry) (carry)
#define high_part(carry) ((carry) >> 31)
#define whole_carry(words, j, high) (upsample(high, words[j]) >> 1)
#else
#define low_part(carry) ((carry).x)
#define high_part(carry) ((carry).y)
#define whole_carry(words, j, high) (Carry)(upsample(words[CORE + (j)] >> 1, words[j]) >> 1, high)
#endif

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
INLINE uint send_carries(volatile global uint *box, const Carry *carries, uint tag)
{
    uint words[MAIL_WORDS];
    EACH (i, 0, MAIL_WORDS)
        words[i] = tag;
    EACH (j, 0, CORE) {
        const uint high = (uint)high_part(carries[j]) & ((1u << HIGH_BITS) - 1);
        EACH (i, 0, FULL_WORDS)
            words[i * CORE + j] += 2 * (uint)(low_part(carries[j]) >> 31 * i);
        words[HIGH_WORD(j)] |= high << HIGH_AT(j);
    }
    EACH (i, 0, MAIL_WORDS / 2)
        post_pair(box + 2 * i * PLACES, words[2 * i], words[2 * i + 1]);
    return mail_checksum(words);
}

// Also waits for the box `also` to be filled, unless that is null.
INLINE uint receive_carries(Carry *carries, volatile global uint *box, volatile global uint *also,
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
        const uint packed = words[HIGH_WORD(j)];
        const int high = (int)(packed << (32 - HIGH_BITS - HIGH_AT(j))) >> (32 - HIGH_BITS);
        carries[j] = whole_carry(words, j, high);
    }
    return mail_checksum(words);
}
