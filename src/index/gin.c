/*
 * gin.c
 *	  GIN support, so that a ulid can share an index with arrays or jsonb.
 *
 * The key is the id itself.  An inequality is a partial match: a scan of the
 * keys in order, which ulid_gin_compare_partial() ends.
 */
#include "postgres.h"

#include "access/stratnum.h"

#include "index/strategies.h"

PG_FUNCTION_INFO_V1(ulid_gin_extract_value);
PG_FUNCTION_INFO_V1(ulid_gin_extract_query);
PG_FUNCTION_INFO_V1(ulid_gin_consistent);
PG_FUNCTION_INFO_V1(ulid_gin_compare_partial);

/* What compare_partial tells the scan about a key */
#define SKIP	(-1)
#define MATCH	0
#define STOP	1

/*
 * The condition "id STRATEGY limit".  The key that GIN is given only says where
 * its scan starts, so the condition travels beside it as the key's extra data.
 */
typedef struct Search
{
	StrategyNumber strategy;
	Ulid		limit;
} Search;

static Datum *
single_key(const Ulid *id, int32 *nkeys)
{
	Datum	   *keys = palloc(sizeof(Datum));

	keys[0] = UlidPGetDatum(id);
	*nkeys = 1;
	return keys;
}

Datum
ulid_gin_extract_value(PG_FUNCTION_ARGS)
{
	const Ulid *id = PG_GETARG_ULID_P(0);
	int32	   *nkeys = (int32 *) PG_GETARG_POINTER(1);

	PG_RETURN_POINTER(single_key(id, nkeys));
}

/* The keys are ids, so a search for a boundary is restated as one for an id. */
static Search *
make_search(Datum query, StrategyNumber strategy)
{
	Search	   *search = palloc(sizeof(Search));

	if (ulid_query_is_boundary(strategy))
	{
		search->strategy = ulid_boundary_as_id(ulid_plain_strategy(strategy),
											   DatumGetInt64(query),
											   &search->limit);
	}
	else
	{
		search->strategy = strategy;
		search->limit = *DatumGetUlidP(query);
	}
	return search;
}

Datum
ulid_gin_extract_query(PG_FUNCTION_ARGS)
{
	static const Ulid lowest = {{0}};
	Datum		query = PG_GETARG_DATUM(0);
	int32	   *nkeys = (int32 *) PG_GETARG_POINTER(1);
	StrategyNumber strategy = PG_GETARG_UINT16(2);
	bool	  **partial = (bool **) PG_GETARG_POINTER(3);
	Pointer   **extra = (Pointer **) PG_GETARG_POINTER(4);
	Search	   *search = make_search(query, strategy);

	*partial = palloc(sizeof(bool));
	**partial = search->strategy != BTEqualStrategyNumber;
	*extra = palloc(sizeof(Pointer));
	**extra = (Pointer) search;

	/* GIN scans only upwards, so < and <= have to start from the lowest id. */
	if (search->strategy < BTEqualStrategyNumber)
		PG_RETURN_POINTER(single_key(&lowest, nkeys));
	PG_RETURN_POINTER(single_key(&search->limit, nkeys));
}

/* A query has one key, and a row that has it is a match. */
Datum
ulid_gin_consistent(PG_FUNCTION_ARGS)
{
	bool	   *has_key = (bool *) PG_GETARG_POINTER(0);
	bool	   *recheck = (bool *) PG_GETARG_POINTER(5);

	*recheck = false;
	PG_RETURN_BOOL(has_key[0]);
}

/* GIN calls this for each key in rising order, until it returns STOP. */
Datum
ulid_gin_compare_partial(PG_FUNCTION_ARGS)
{
	const Ulid *key = PG_GETARG_ULID_P(1);
	const Search *search = (const Search *) PG_GETARG_POINTER(3);
	int			cmp = ulid_compare(key, &search->limit);

	switch (search->strategy)
	{
		case BTLessStrategyNumber:
			if (cmp >= 0)
				PG_RETURN_INT32(STOP);
			break;
		case BTLessEqualStrategyNumber:
			if (cmp > 0)
				PG_RETURN_INT32(STOP);
			break;
		case BTGreaterEqualStrategyNumber:
			if (cmp < 0)
				PG_RETURN_INT32(SKIP);
			break;
		case BTGreaterStrategyNumber:
			if (cmp <= 0)
				PG_RETURN_INT32(SKIP);
			break;
		default:
			elog(ERROR, "unrecognized strategy number: %d", search->strategy);
	}
	PG_RETURN_INT32(MATCH);
}
