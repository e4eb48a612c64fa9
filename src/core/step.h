/*
 * step.h
 *	  The rule that takes a monotonic generator from one id to the next.
 *
 * Nothing here can raise an error or block, so it may run under a spinlock.
 */
#ifndef ULID_STEP_H
#define ULID_STEP_H

#include "bytes.h"

/* All zeroes is a valid initial state. */
typedef struct UlidSequence
{
	Ulid		last;
	bool		started;		/* needed because 0 is a valid millisecond */
} UlidSequence;

/* Will a step at this millisecond use fresh randomness? */
static inline bool
ulid_step_is_fresh(const UlidSequence *seq, int64_t ms)
{
	return !seq->started || ms > ulid_get_ms(&seq->last);
}

/*
 * Advance seq->last.  A later millisecond takes the given randomness; the same
 * or an earlier one adds 1 to the last id, and does not read it.
 *
 * Returns false, with nothing changed, if the 80 bits are full.
 */
static inline bool
ulid_step(UlidSequence *seq, int64_t ms, const unsigned char *randomness)
{
	uint64_t	high = ulid_high(&seq->last);
	uint64_t	low = ulid_low(&seq->last);

	if (ulid_step_is_fresh(seq, ms))
	{
		ulid_set_parts(&seq->last, ms, randomness);
		seq->started = true;
		return true;
	}

	low++;
	if (low == 0)
	{
		/* Carry into the other 16 bits of randomness, but not into the time. */
		if ((high & UINT16_MAX) == UINT16_MAX)
			return false;
		high++;
	}
	ulid_set_words(&seq->last, high, low);
	return true;
}

#endif							/* ULID_STEP_H */
