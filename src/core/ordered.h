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

/* The version and the variant, in their places in the high and the low word */
#define ULID_VERSION_BITS	(UINT64_C(7) << ULID_FRACTION_BITS)
#define ULID_VARIANT_BITS	(UINT64_C(2) << 62)

/* Convert microseconds since 1970, which must be within a ulid's range. */
static inline uint64_t
ulid_tick_of(uint64_t us)
{
	uint64_t	ms = us / 1000;
	uint64_t	fraction = ((us % 1000) << ULID_FRACTION_BITS) / 1000;

	return ms << ULID_FRACTION_BITS | fraction;
}

static inline uint64_t
ulid_get_tick(const Ulid *id)
{
	uint64_t	ms = (uint64_t) ulid_get_ms(id);
	uint64_t	fraction = ulid_high(id) & ULID_FRACTION_MASK;

	return ms << ULID_FRACTION_BITS | fraction;
}

/* Make the id of a tick.  Its randomness is the low 62 bits of the tail. */
static inline void
ulid_set_ordered(Ulid *id, uint64_t tick, uint64_t tail)
{
	uint64_t	ms = tick >> ULID_FRACTION_BITS;
	uint64_t	fraction = tick & ULID_FRACTION_MASK;
	uint64_t	high = ms << 16 | ULID_VERSION_BITS | fraction;
	uint64_t	low = ULID_VARIANT_BITS | (tail & ULID_TAIL_MASK);

	ulid_set_words(id, high, low);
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
	uint64_t	tail = random;

	if (seq->started && tick <= last_tick)
	{
		uint64_t	last_tail = ulid_low(&seq->last) & ULID_TAIL_MASK;
		uint64_t	step = (random >> 4) + 1;
		uint64_t	carry;

		/* A tail that outgrows its 62 bits carries into the tick. */
		tail = last_tail + step;
		carry = tail > ULID_TAIL_MASK;
		tick = last_tick + carry;
		if (tick > ULID_MAX_TICK)
			return false;
	}
	ulid_set_ordered(&seq->last, tick, tail);
	seq->started = true;
	return true;
}

#endif							/* ULID_ORDERED_H */
