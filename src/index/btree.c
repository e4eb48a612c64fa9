/*
 * btree.c
 *	  Sort support, with the leading bytes as abbreviated key, and the class's options.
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

/* Too few rows to judge by */
#define MIN_ROWS_TO_JUDGE	10000
/* Abbreviation is given up when more rows than this share each key... */
#define MAX_ROWS_PER_KEY	2000.0
/* ...and kept for good once there are this many keys. */
#define ENOUGH_KEYS			100000.0

typedef struct AbbrevState
{
	bool		counting;
	int64		rows;
	hyperLogLogState keys;
} AbbrevState;

static int
compare_full(Datum x, Datum y, SortSupport ssup)
{
	return ulid_compare(DatumGetUlidP(x), DatumGetUlidP(y));
}

static Datum
abbreviate(Datum original, SortSupport ssup)
{
	AbbrevState *state = ssup->ssup_extra;
	uint64		key = ulid_high(DatumGetUlidP(original)) >> (64 - 8 * sizeof(Datum));

	if (state->counting)
	{
		state->rows++;
		addHyperLogLog(&state->keys, murmurhash32((uint32) (key ^ key >> 32)));
	}
	return (Datum) key;
}

/* Monotonic ids of one millisecond all abbreviate alike, which only costs. */
static bool
abbreviation_is_useless(int memtupcount, SortSupport ssup)
{
	AbbrevState *state = ssup->ssup_extra;
	double		keys;

	if (!state->counting || state->rows < MIN_ROWS_TO_JUDGE)
		return false;

	keys = estimateHyperLogLog(&state->keys);
	if (trace_sort)
		elog(LOG, "ulid abbreviation: about %.0f keys in %lld rows", keys, (long long) state->rows);
	state->counting = keys < ENOUGH_KEYS;
	return state->counting && keys * MAX_ROWS_PER_KEY < (double) state->rows;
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
		initHyperLogLog(&state->keys, 10);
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
 * The class has no options.  It has the function for them because the server
 * calls that as it opens an index, which loads the library.
 */
Datum
ulid_btree_options(PG_FUNCTION_ARGS)
{
	/* The server writes a varlena header. */
	init_local_reloptions((local_relopts *) PG_GETARG_POINTER(0), VARHDRSZ);
	PG_RETURN_VOID();
}
