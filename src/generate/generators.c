/*
 * generators.c
 *	  The generators, apart from the one for feeds.
 *
 * The rules that take one id to the next are in core/step.h and core/ordered.h.
 * This file gives them the time, randomness and a place for their state.  Each
 * function whose name ends in _at is the SQL function that takes a time.
 */
#include "postgres.h"

#include "storage/spin.h"

#include "core/ordered.h"
#include "core/step.h"
#include "generate/clock.h"
#include "generate/generators.h"
#include "generate/random.h"

PG_FUNCTION_INFO_V1(gen_ulid);
PG_FUNCTION_INFO_V1(gen_ulid_at);
PG_FUNCTION_INFO_V1(gen_monotonic_ulid);
PG_FUNCTION_INFO_V1(gen_monotonic_ulid_at);
PG_FUNCTION_INFO_V1(gen_shared_monotonic_ulid);
PG_FUNCTION_INFO_V1(gen_ordered_ulid);
PG_FUNCTION_INFO_V1(gen_ordered_ulid_at);

/* Sessions with the library of an earlier release share this layout. */
typedef struct SharedSequence
{
	slock_t		mutex;
	UlidSequence seq;
} SharedSequence;

static size_t
sequence_size(void)
{
	return sizeof(SharedSequence);
}

static void
init_sequence(void *memory)
{
	SharedSequence *shared = memory;

	memset(shared, 0, sizeof(SharedSequence));
	SpinLockInit(&shared->mutex);
}

const UlidArea ulid_sequence_area = {"ulid", sequence_size, init_sequence};

static inline int64
clock_ms(void)
{
	return ulid_clock_us() / ULID_USECS_PER_MS;
}

static inline Ulid *
random_id(int64 ms)
{
	Ulid	   *id = palloc(sizeof(Ulid));

	ulid_set_parts(id, ms, ulid_draw_randomness());
	return id;
}

/* Steps a sequence of this session's, and returns a copy of its new id. */
static inline Ulid *
next_id(UlidSequence *seq, int64 ms)
{
	const unsigned char *randomness = NULL;

	/* Within a millisecond a step only adds 1, so we save the draw. */
	if (ulid_step_is_fresh(seq, ms))
		randomness = ulid_draw_randomness();

	if (!ulid_step(seq, ms, randomness))
		ulid_overflow_error(&seq->last);
	return ulid_copy(&seq->last);
}

Datum
gen_ulid(PG_FUNCTION_ARGS)
{
	PG_RETURN_ULID_P(random_id(clock_ms()));
}

Datum
gen_ulid_at(PG_FUNCTION_ARGS)
{
	PG_RETURN_ULID_P(random_id(PG_GETARG_ULID_MS(0)));
}

Datum
gen_monotonic_ulid(PG_FUNCTION_ARGS)
{
	static UlidSequence seq;
	static bool warned;
	int64		ms = clock_ms();
	Ulid	   *id = next_id(&seq, ms);

	ulid_check_lag(id, ms, &warned);
	PG_RETURN_ULID_P(id);
}

/* This has its own state, so that a backfill cannot disturb the clock's ids. */
Datum
gen_monotonic_ulid_at(PG_FUNCTION_ARGS)
{
	static UlidSequence seq;
	int64		ms = PG_GETARG_ULID_MS(0);

	/* The id must carry the given time, even an earlier one. */
	if (ms < ulid_get_ms(&seq.last))
		seq.started = false;
	PG_RETURN_ULID_P(next_id(&seq, ms));
}

/*
 * Nothing may fail or take long under a spinlock.  So we read the clock and
 * draw the randomness first, needed or not, and report an overflow afterwards.
 */
Datum
gen_shared_monotonic_ulid(PG_FUNCTION_ARGS)
{
	static SharedSequence *shared;
	static bool warned;
	const unsigned char *randomness = ulid_draw_randomness();
	int64		ms = clock_ms();
	Ulid	   *id = palloc(sizeof(Ulid));
	bool		stepped;

	if (unlikely(shared == NULL))
		shared = ulid_attach(&ulid_sequence_area);

	/*
	 * If another backend gets in first with a later time, that looks like a
	 * clock that stepped back, and order holds.
	 */
	SpinLockAcquire(&shared->mutex);
	stepped = ulid_step(&shared->seq, ms, randomness);
	*id = shared->seq.last;
	SpinLockRelease(&shared->mutex);

	if (!stepped)
		ulid_overflow_error(id);
	ulid_check_lag(id, ms, &warned);
	PG_RETURN_ULID_P(id);
}

Datum
gen_ordered_ulid(PG_FUNCTION_ARGS)
{
	static UlidSequence seq;
	static bool warned;
	int64		us = ulid_clock_us();

	if (!ulid_step_ordered(&seq, ulid_tick_of(us), ulid_draw_word()))
		ulid_overflow_error(&seq.last);
	ulid_check_lag(&seq.last, us / ULID_USECS_PER_MS, &warned);
	PG_RETURN_ULID_P(ulid_copy(&seq.last));
}

Datum
gen_ordered_ulid_at(PG_FUNCTION_ARGS)
{
	TimestampTz time = PG_GETARG_TIMESTAMPTZ(0);
	int64		us = ulid_time_to_us(time, "timestamp");
	Ulid	   *id = palloc(sizeof(Ulid));

	ulid_set_ordered(id, ulid_tick_of(us), ulid_draw_word());
	PG_RETURN_ULID_P(id);
}
