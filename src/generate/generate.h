/*
 * generate.h
 *	  What the generators share: the clock, randomness and shared memory.
 */
#ifndef ULID_GENERATE_H
#define ULID_GENERATE_H

#include "utils/timestamp.h"

#include "milliseconds.h"

/* A clock further than this behind the last id earns a warning. */
#define ULID_MAX_QUIET_LAG_MS 10000

/* A piece of memory that all backends share */
typedef struct UlidArea
{
	const char *name;
	size_t		(*size) (void);
	void		(*init) (void *memory);
} UlidArea;

/* generators.c */
extern void ulid_overflow_error(const Ulid *last);
extern void ulid_warn_of_lag(const Ulid *id, int64 lag);

/* random.c */
extern const unsigned char *ulid_draw_randomness(void);

/* shared_memory.c */
extern void *ulid_attach(const UlidArea *area);
extern void ulid_reserve(const UlidArea *const *areas);

extern const UlidArea ulid_sequence_area;

/* Since 1970 */
static inline int64
ulid_clock_us(void)
{
	return ulid_time_to_us(GetCurrentTimestamp(), "system clock");
}

/* Warn once each time the clock falls behind, not once for each id. */
static inline void
ulid_check_lag(const Ulid *id, int64 ms, bool *warned)
{
	int64		lag = ulid_get_ms(id) - ms;

	if (unlikely(lag > ULID_MAX_QUIET_LAG_MS) && !*warned)
		ulid_warn_of_lag(id, lag);
	*warned = lag > ULID_MAX_QUIET_LAG_MS;
}

#endif							/* ULID_GENERATE_H */
