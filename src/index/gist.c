/*
 * gist.c
 *	  GiST support, so that a ulid can be part of an exclusion constraint.
 *
 * A key is a bytea: one id in a leaf, the lowest and the highest id below it
 * elsewhere.  Either way its first 16 bytes are the lower bound and its last
 * 16 the upper.  Keys are stored on disk, so this can never change.
 */
#include "postgres.h"

#include <math.h>

#include "access/gist.h"
#include "access/stratnum.h"

#include "index/strategies.h"

PG_FUNCTION_INFO_V1(ulid_gist_consistent);
PG_FUNCTION_INFO_V1(ulid_gist_union);
PG_FUNCTION_INFO_V1(ulid_gist_compress);
PG_FUNCTION_INFO_V1(ulid_gist_penalty);
PG_FUNCTION_INFO_V1(ulid_gist_picksplit);
PG_FUNCTION_INFO_V1(ulid_gist_same);
PG_FUNCTION_INFO_V1(ulid_gist_fetch);

/* An entry of a page that is being split */
typedef struct SplitItem
{
	UlidRange	range;
	OffsetNumber offset;
} SplitItem;

/* Return the ids that a key covers.  In a leaf, the two ends are the same. */
static UlidRange
read_key(Datum key)
{
	bytea	   *bytes = DatumGetByteaPP(key);
	const char *data = VARDATA_ANY(bytes);
	size_t		len = VARSIZE_ANY_EXHDR(bytes);
	UlidRange	range;

	Assert(len == sizeof(Ulid) || len == sizeof(UlidRange));
	memcpy(&range.min, data, ULID_LEN);
	memcpy(&range.max, data + len - ULID_LEN, ULID_LEN);
	return range;
}

static Datum
make_inner_key(const UlidRange *range)
{
	return PointerGetDatum(ulid_make_bytea(range, sizeof(UlidRange)));
}

/* Return a copy of the entry that has another key. */
static GISTENTRY *
with_key(const GISTENTRY *entry, const void *key)
{
	GISTENTRY  *result = palloc(sizeof(GISTENTRY));

	gistentryinit(*result, PointerGetDatum(key),
				  entry->rel, entry->page, entry->offset, false);
	return result;
}

/* Widen the range as far as it takes to cover the other one. */
static void
widen(UlidRange *range, UlidRange other)
{
	if (ulid_compare(&other.min, &range->min) < 0)
		range->min = other.min;
	if (ulid_compare(&other.max, &range->max) > 0)
		range->max = other.max;
}

/*
 * Could any id that the entry covers pass the condition?  A leaf covers just
 * one id, so there the answer is exact and needs no recheck.
 */
Datum
ulid_gist_consistent(PG_FUNCTION_ARGS)
{
	GISTENTRY  *entry = (GISTENTRY *) PG_GETARG_POINTER(0);
	Datum		query = PG_GETARG_DATUM(1);
	StrategyNumber strategy = PG_GETARG_UINT16(2);
	bool	   *recheck = (bool *) PG_GETARG_POINTER(4);
	UlidRange	range = read_key(entry->key);
	int			min = ulid_compare_with_query(&range.min, query, strategy);
	int			max = ulid_compare_with_query(&range.max, query, strategy);

	*recheck = false;
	switch (ulid_plain_strategy(strategy))
	{
		case RTEqualStrategyNumber:
			PG_RETURN_BOOL(min <= 0 && max >= 0);
		case RTNotEqualStrategyNumber:
			PG_RETURN_BOOL(min != 0 || max != 0);
		case RTLessStrategyNumber:
			PG_RETURN_BOOL(min < 0);
		case RTLessEqualStrategyNumber:
			PG_RETURN_BOOL(min <= 0);
		case RTGreaterStrategyNumber:
			PG_RETURN_BOOL(max > 0);
		case RTGreaterEqualStrategyNumber:
			PG_RETURN_BOOL(max >= 0);
		default:
			elog(ERROR, "unrecognized strategy number: %d", strategy);
	}
}

Datum
ulid_gist_union(PG_FUNCTION_ARGS)
{
	GistEntryVector *entries = (GistEntryVector *) PG_GETARG_POINTER(0);
	UlidRange	range = read_key(entries->vector[0].key);

	for (int i = 1; i < entries->n; i++)
		widen(&range, read_key(entries->vector[i].key));
	PG_RETURN_DATUM(make_inner_key(&range));
}

/* Turn a new id into a leaf's key.  Any other entry has its key already. */
Datum
ulid_gist_compress(PG_FUNCTION_ARGS)
{
	GISTENTRY  *entry = (GISTENTRY *) PG_GETARG_POINTER(0);
	bytea	   *key;

	if (!entry->leafkey)
		PG_RETURN_POINTER(entry);

	key = ulid_make_bytea(DatumGetUlidP(entry->key), ULID_LEN);
	PG_RETURN_POINTER(with_key(entry, key));
}

/* Turn a leaf's key back into its id, for an index-only scan. */
Datum
ulid_gist_fetch(PG_FUNCTION_ARGS)
{
	GISTENTRY  *entry = (GISTENTRY *) PG_GETARG_POINTER(0);
	UlidRange	range = read_key(entry->key);

	PG_RETURN_POINTER(with_key(entry, ulid_copy(&range.min)));
}

/*
 * Return to - from, which must not be negative, in units of 2^64 so that it
 * fits a float.  The integers are subtracted first, because two monotonic ids
 * that differ by 1 would both be converted to the same double.
 */
static double
distance(const Ulid *from, const Ulid *to)
{
	uint64		high = ulid_high(to) - ulid_high(from);
	uint64		low = ulid_low(to) - ulid_low(from);

	Assert(ulid_compare(from, to) <= 0);

	/* The low word has borrowed from the high one. */
	if (ulid_low(to) < ulid_low(from))
		high--;
	return (double) high + ldexp((double) low, -64);
}

/* The penalty for adding an entry to a subtree is how much its range grows. */
Datum
ulid_gist_penalty(PG_FUNCTION_ARGS)
{
	GISTENTRY  *subtree = (GISTENTRY *) PG_GETARG_POINTER(0);
	GISTENTRY  *added = (GISTENTRY *) PG_GETARG_POINTER(1);
	float	   *penalty = (float *) PG_GETARG_POINTER(2);
	UlidRange	before = read_key(subtree->key);
	UlidRange	after = before;
	double		growth_below;
	double		growth_above;

	widen(&after, read_key(added->key));
	growth_below = distance(&after.min, &before.min);
	growth_above = distance(&before.max, &after.max);

	*penalty = (float) (growth_below + growth_above);
	PG_RETURN_POINTER(penalty);
}

/* Order the items by their lowest ids, and then by their highest. */
static int
compare_items(const void *a, const void *b)
{
	const SplitItem *first = a;
	const SplitItem *second = b;

	return memcmp(&first->range, &second->range, sizeof(UlidRange));
}

/* List the items' offsets, and return the key that covers them. */
static Datum
fill_side(const SplitItem *items, int count, OffsetNumber **offsets)
{
	UlidRange	range = items[0].range;

	/* The server may append one more offset to the array. */
	*offsets = palloc((count + 1) * sizeof(OffsetNumber));
	for (int i = 0; i < count; i++)
	{
		(*offsets)[i] = items[i].offset;
		widen(&range, items[i].range);
	}
	return make_inner_key(&range);
}

/* Split a page in the middle of its entries' order, as a btree would. */
Datum
ulid_gist_picksplit(PG_FUNCTION_ARGS)
{
	GistEntryVector *entries = (GistEntryVector *) PG_GETARG_POINTER(0);
	GIST_SPLITVEC *split = (GIST_SPLITVEC *) PG_GETARG_POINTER(1);
	int			count = entries->n - FirstOffsetNumber;
	SplitItem  *items = palloc(count * sizeof(SplitItem));

	for (int i = 0; i < count; i++)
	{
		items[i].offset = FirstOffsetNumber + i;
		items[i].range = read_key(entries->vector[items[i].offset].key);
	}
	qsort(items, count, sizeof(SplitItem), compare_items);

	split->spl_nleft = count / 2;
	split->spl_nright = count - split->spl_nleft;
	split->spl_ldatum = fill_side(items, split->spl_nleft, &split->spl_left);
	split->spl_rdatum = fill_side(items + split->spl_nleft, split->spl_nright,
								  &split->spl_right);
	PG_RETURN_POINTER(split);
}

Datum
ulid_gist_same(PG_FUNCTION_ARGS)
{
	UlidRange	a = read_key(PG_GETARG_DATUM(0));
	UlidRange	b = read_key(PG_GETARG_DATUM(1));
	bool	   *same = (bool *) PG_GETARG_POINTER(2);

	*same = memcmp(&a, &b, sizeof(UlidRange)) == 0;
	PG_RETURN_POINTER(same);
}
