/*
 * generators.c
 *	  The generators, apart from the one for feeds.
 */
#include "postgres.h"

#include "storage/spin.h"

#include "core/ordered.h"
#include "core/step.h"
#include "generate/generate.h"

PG_FUNCTION_INFO_V1(gen_ulid);
PG_FUNCTION_INFO_V1(gen_ulid_at);
PG_FUNCTION_INFO_V1(gen_monotonic_ulid);
PG_FUNCTION_INFO_V1(gen_monotonic_ulid_at);
PG_FUNCTION_INFO_V1(gen_shared_monotonic_ulid);
PG_FUNCTION_INFO_V1(gen_ordered_ulid);
PG_FUNCTION_INFO_V1(gen_ordered_ulid_at);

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
	memset(memory, 0, sizeof(SharedSequence));
	SpinLockInit(&((SharedSequence *) memory)->mutex);
}

const UlidArea ulid_sequence_area = {"ulid", sequence_size, init_sequence};

void
ulid_overflow_error(const Ulid *last)
{
	ereport(ERROR,
			(errcode(ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED),
			 errmsg("monotonic ulid reached the maximum value of its millisecond"),
			 errdetail("No id follows until the time is later than %s.",
					   timestamptz_to_str(ulid_get_time(last)))));
}

void
ulid_warn_of_lag(const Ulid *id, int64 lag)
{
	ereport(WARNING,
			(errmsg("system clock is %lld seconds behind the last monotonic ulid",
					(long long) (lag / 1000)),
			 errdetail("To stay in order, new ids carry the time %s until the clock passes it.",
					   timestamptz_to_str(ulid_get_time(id)))));
}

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

static inline Ulid *
next_id(UlidSequence *seq, int64 ms)
{
	if (!ulid_step(seq, ms, ulid_step_is_fresh(seq, ms) ? ulid_draw_randomness() : NULL))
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

/* Has its own state, so that a backfill cannot disturb the clock's sequence. */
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

	if (!ulid_step_ordered(&seq, ulid_tick_of(us), ulid_load_word(ulid_draw_randomness())))
		ulid_overflow_error(&seq.last);
	ulid_check_lag(&seq.last, us / ULID_USECS_PER_MS, &warned);
	PG_RETURN_ULID_P(ulid_copy(&seq.last));
}

Datum
gen_ordered_ulid_at(PG_FUNCTION_ARGS)
{
	int64		us = ulid_time_to_us(PG_GETARG_TIMESTAMPTZ(0), "timestamp");
	Ulid	   *id = palloc(sizeof(Ulid));

	ulid_set_ordered(id, ulid_tick_of(us), ulid_load_word(ulid_draw_randomness()));
	PG_RETURN_ULID_P(id);
}
