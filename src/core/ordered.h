/*
 * ordered.h
 *	  The layout of an ordered id, and the rule that takes one to the next.
 *
 * The layout is that of a version 7 UUID (RFC 9562):
 *
 *		48 bits		milliseconds since 1970
 *		 4			the version, 7
 *		12			the fraction of the millisecond
 *		 2			the variant, binary 10
 *		62			randomness
 *
 * The two parts of the time together are called a tick, which is about 244 ns.
 */
#ifndef ULID_ORDERED_H
#define ULID_ORDERED_H

#include "step.h"

#define ULID_FRACTION_BITS	12
#define ULID_FRACTION_MASK	((UINT64_C(1) << ULID_FRACTION_BITS) - 1)
#define ULID_MAX_TICK		((UINT64_C(1) << (48 + ULID_FRACTION_BITS)) - 1)
#define ULID_TAIL_MASK		((UINT64_C(1) << 62) - 1)

/* us counts from 1970, and must be within a ulid's range. */
static inline uint64_t
ulid_tick_of(uint64_t us)
{
	return us / 1000 << ULID_FRACTION_BITS | (us % 1000 << ULID_FRACTION_BITS) / 1000;
}

static inline uint64_t
ulid_get_tick(const Ulid *id)
{
	return (uint64_t) ulid_get_ms(id) << ULID_FRACTION_BITS | (ulid_high(id) & ULID_FRACTION_MASK);
}

/* Takes the low 62 bits of the tail. */
static inline void
ulid_set_ordered(Ulid *id, uint64_t tick, uint64_t tail)
{
	ulid_set_words(id,
				   tick >> ULID_FRACTION_BITS << 16 | 0x7000 | (tick & ULID_FRACTION_MASK),
				   UINT64_C(1) << 63 | (tail & ULID_TAIL_MASK));
}

/*
 * Advance seq->last.  A later tick takes the random bits as its tail.  The same
 * or an earlier one adds 60 of them, and 1, to the last id.
 *
 * That step is too large to guess, yet averages an eighth of a tick, or 31 ns.
 * Making an id takes longer, so carries do not run away from the clock.
 *
 * Returns false, with nothing changed, if the step would pass the last tick.
 */
static inline bool
ulid_step_ordered(UlidSequence *seq, uint64_t tick, uint64_t random)
{
	uint64_t	last_tick = ulid_get_tick(&seq->last);

	if (seq->started && tick <= last_tick)
	{
		random = (ulid_low(&seq->last) & ULID_TAIL_MASK) + (random >> 4) + 1;
		tick = last_tick + (random > ULID_TAIL_MASK);
		if (tick > ULID_MAX_TICK)
			return false;
	}
	ulid_set_ordered(&seq->last, tick, random);
	seq->started = true;
	return true;
}

#endif							/* ULID_ORDERED_H */
