/*
 * btree.c
 *	  Sort support, and the options of the btree operator class.
 *
 * A sort can compare "abbreviated keys" that fit a Datum, and fetch the whole
 * values only to break a tie.  An id's abbreviated key is its leading bytes.
 */
#include "postgres.h"

#include "access/reloptions.h"
#include "common/hashfn.h"
#include "lib/hyperloglog.h"
#include "utils/guc.h"
#include "utils/sortsupport.h"

#include "ulid.h"

PG_FUNCTION_INFO_V1(ulid_sortsupport);
PG_FUNCTION_INFO_V1(ulid_btree_options);

/* Abbreviation is not judged until the sort has seen this many rows. */
#define MIN_ROWS_TO_JUDGE	10000

/* It is given up when more rows than this share each key, on average. */
#define MAX_ROWS_PER_KEY	2000.0

/* It is kept for good once there are this many distinct keys. */
#define ENOUGH_KEYS			100000.0

/* The distinct keys are estimated with 2^10 registers, as for a uuid. */
#define REGISTER_BITS		10

typedef struct AbbrevState
{
	bool		counting;		/* false once abbreviation is kept for good */
	int64		rows;			/* how many have been counted */
	hyperLogLogState keys;		/* an estimate of their distinct keys */
} AbbrevState;

static int
compare_full(Datum x, Datum y, SortSupport ssup)
{
	return ulid_compare(DatumGetUlidP(x), DatumGetUlidP(y));
}

/* Return the leading bytes as a number, of which a 32-bit Datum holds four. */
static Datum
abbreviate(Datum original, SortSupport ssup)
{
	AbbrevState *state = ssup->ssup_extra;
	uint64		high = ulid_high(DatumGetUlidP(original));
	uint64		key = high >> (64 - BITS_PER_BYTE * sizeof(Datum));

	if (state->counting)
	{
		uint32		folded = (uint32) (key ^ (key >> 32));

		state->rows++;
		addHyperLogLog(&state->keys, murmurhash32(folded));
	}
	return (Datum) key;
}

/*
 * The sort asks this now and then, and stops abbreviating if it returns true.
 * Monotonic ids of one millisecond all have the same leading bytes, so in a
 * sort of those every comparison of keys would be wasted.
 */
static bool
abbreviation_is_useless(int memtupcount, SortSupport ssup)
{
	AbbrevState *state = ssup->ssup_extra;
	double		keys;

	if (!state->counting || state->rows < MIN_ROWS_TO_JUDGE)
		return false;

	keys = estimateHyperLogLog(&state->keys);
	if (trace_sort)
		elog(LOG, "ulid abbreviation: about %.0f keys in %lld rows",
			 keys, (long long) state->rows);

	if (keys >= ENOUGH_KEYS)
	{
		state->counting = false;
		return false;
	}
	return keys * MAX_ROWS_PER_KEY < (double) state->rows;
}

Datum
ulid_sortsupport(PG_FUNCTION_ARGS)
{
	SortSupport ssup = (SortSupport) PG_GETARG_POINTER(0);

	ssup->comparator = compare_full;

	if (ssup->abbreviate)
	{
		MemoryContext caller = MemoryContextSwitchTo(ssup->ssup_cxt);
		AbbrevState *state = palloc0(sizeof(AbbrevState));

		state->counting = true;
		initHyperLogLog(&state->keys, REGISTER_BITS);
		MemoryContextSwitchTo(caller);

		ssup->ssup_extra = state;
		ssup->comparator = ssup_datum_uint64_cmp;
		ssup->abbrev_converter = abbreviate;
		ssup->abbrev_abort = abbreviation_is_useless;
		ssup->abbrev_full_comparator = compare_full;
	}
	PG_RETURN_VOID();
}

/*
 * The class has no options, but the server calls this function when it opens an
 * index, and that loads the library.  Without it, a session's first query on a
 * generated time would be planned before the planner hooks were installed.
 */
Datum
ulid_btree_options(PG_FUNCTION_ARGS)
{
	local_relopts *options = (local_relopts *) PG_GETARG_POINTER(0);

	/* Even with no options, the server needs room for a varlena header. */
	init_local_reloptions(options, VARHDRSZ);
	PG_RETURN_VOID();
}
