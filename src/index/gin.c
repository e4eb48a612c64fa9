/*
 * gin.c
 *	  GIN support, so that a ulid can share an index with arrays or jsonb.
 *
 * The key is the id itself.  An inequality is a partial match: a scan of the
 * keys in order, which ulid_gin_compare_partial() ends.
 */
#include "postgres.h"

#include "access/stratnum.h"

#include "ulid.h"

PG_FUNCTION_INFO_V1(ulid_gin_extract_value);
PG_FUNCTION_INFO_V1(ulid_gin_extract_query);
PG_FUNCTION_INFO_V1(ulid_gin_consistent);
PG_FUNCTION_INFO_V1(ulid_gin_compare_partial);

/* What compare_partial tells the scan about a key */
#define SKIP	(-1)
#define MATCH	0
#define STOP	1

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
	PG_RETURN_POINTER(single_key(PG_GETARG_ULID_P(0), (int32 *) PG_GETARG_POINTER(1)));
}

Datum
ulid_gin_extract_query(PG_FUNCTION_ARGS)
{
	static const Ulid lowest = {{0}};
	const Ulid *query = PG_GETARG_ULID_P(0);
	int32	   *nkeys = (int32 *) PG_GETARG_POINTER(1);
	StrategyNumber strategy = PG_GETARG_UINT16(2);
	bool	  **partial = (bool **) PG_GETARG_POINTER(3);
	Pointer   **extra = (Pointer **) PG_GETARG_POINTER(4);

	*partial = palloc(sizeof(bool));
	**partial = strategy != BTEqualStrategyNumber;

	/* The key only says where to start, so the query has to travel beside it. */
	*extra = palloc(sizeof(Pointer));
	**extra = (Pointer) ulid_copy(query);

	PG_RETURN_POINTER(single_key(strategy < BTEqualStrategyNumber ? &lowest : query, nkeys));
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

Datum
ulid_gin_compare_partial(PG_FUNCTION_ARGS)
{
	int			cmp = ulid_compare(PG_GETARG_ULID_P(1), PG_GETARG_ULID_P(3));
	StrategyNumber strategy = PG_GETARG_UINT16(2);

	switch (strategy)
	{
		case BTLessStrategyNumber:
			PG_RETURN_INT32(cmp < 0 ? MATCH : STOP);
		case BTLessEqualStrategyNumber:
			PG_RETURN_INT32(cmp <= 0 ? MATCH : STOP);
		case BTGreaterEqualStrategyNumber:
			PG_RETURN_INT32(cmp >= 0 ? MATCH : SKIP);
		case BTGreaterStrategyNumber:
			PG_RETURN_INT32(cmp > 0 ? MATCH : SKIP);
		default:
			elog(ERROR, "unrecognized strategy number: %d", strategy);
	}
}
