/*
 * boundary.c
 *	  The ulid_boundary type: input and output, and its order among ids.
 *
 * Ids and boundaries form one total order, so the type can join ulid's
 * operator families.  timestamptz itself could not: a time would equal ids that
 * differ from each other, and the server would accept foreign keys to it.
 */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "nodes/nodes.h"
#include "utils/fmgrprotos.h"

#include "boundary/boundary.h"

PG_FUNCTION_INFO_V1(ulid_boundary_in);
PG_FUNCTION_INFO_V1(ulid_boundary_recv);
PG_FUNCTION_INFO_V1(ulid_lt_boundary);
PG_FUNCTION_INFO_V1(ulid_le_boundary);
PG_FUNCTION_INFO_V1(ulid_eq_boundary);
PG_FUNCTION_INFO_V1(ulid_ge_boundary);
PG_FUNCTION_INFO_V1(ulid_gt_boundary);
PG_FUNCTION_INFO_V1(ulid_cmp_boundary);
PG_FUNCTION_INFO_V1(ulid_boundary_lt_ulid);
PG_FUNCTION_INFO_V1(ulid_boundary_le_ulid);
PG_FUNCTION_INFO_V1(ulid_boundary_eq_ulid);
PG_FUNCTION_INFO_V1(ulid_boundary_ge_ulid);
PG_FUNCTION_INFO_V1(ulid_boundary_gt_ulid);
PG_FUNCTION_INFO_V1(ulid_boundary_cmp_ulid);
PG_FUNCTION_INFO_V1(ulid_boundary_uuid);

/* Return the number as a boundary, after checking that it is one. */
static Datum
checked_boundary(int64 ms, Node *escontext)
{
	if (ms < 0 || ms > ULID_BOUNDARY_END)
		errsave(escontext,
				(errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				 errmsg("value \"%lld\" is out of range for type %s",
						(long long) ms, "ulid_boundary"),
				 errdetail("A boundary is a number of milliseconds from 0 to %lld.",
						   (long long) ULID_BOUNDARY_END)));
	return Int64GetDatum(ms);
}

/*
 * A boundary has the text and the binary form of a bigint.  After a soft error,
 * int8in() returns 0, which passes the check and so leaves that error in place.
 */
Datum
ulid_boundary_in(PG_FUNCTION_ARGS)
{
	int64		ms = DatumGetInt64(int8in(fcinfo));

	return checked_boundary(ms, fcinfo->context);
}

Datum
ulid_boundary_recv(PG_FUNCTION_ARGS)
{
	StringInfo	buf = (StringInfo) PG_GETARG_POINTER(0);

	return checked_boundary(pq_getmsgint64(buf), NULL);
}

/*
 * The operators between an id and a boundary follow, in both orders.  Those
 * between two boundaries use bigint's own functions.
 */
static inline int
compare_id_first(FunctionCallInfo fcinfo)
{
	return ulid_compare_with_boundary(PG_GETARG_ULID_P(0), PG_GETARG_INT64(1));
}

static inline int
compare_boundary_first(FunctionCallInfo fcinfo)
{
	return -ulid_compare_with_boundary(PG_GETARG_ULID_P(1), PG_GETARG_INT64(0));
}

Datum
ulid_lt_boundary(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_id_first(fcinfo) < 0);
}

Datum
ulid_le_boundary(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_id_first(fcinfo) <= 0);
}

Datum
ulid_eq_boundary(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_id_first(fcinfo) == 0);
}

Datum
ulid_ge_boundary(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_id_first(fcinfo) >= 0);
}

Datum
ulid_gt_boundary(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_id_first(fcinfo) > 0);
}

Datum
ulid_cmp_boundary(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(compare_id_first(fcinfo));
}

Datum
ulid_boundary_lt_ulid(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_boundary_first(fcinfo) < 0);
}

Datum
ulid_boundary_le_ulid(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_boundary_first(fcinfo) <= 0);
}

Datum
ulid_boundary_eq_ulid(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_boundary_first(fcinfo) == 0);
}

Datum
ulid_boundary_ge_ulid(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_boundary_first(fcinfo) >= 0);
}

Datum
ulid_boundary_gt_ulid(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_boundary_first(fcinfo) > 0);
}

Datum
ulid_boundary_cmp_ulid(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(compare_boundary_first(fcinfo));
}

/*
 * Restate "id STRATEGY boundary" as a comparison of two ids.  This sets *limit,
 * and returns the btree strategy by which the id is to be compared with it.
 */
StrategyNumber
ulid_boundary_as_id(StrategyNumber strategy, UlidBoundary boundary, Ulid *limit)
{
	/* Every id lies before the end, and none lies at it or after it. */
	if (boundary == ULID_BOUNDARY_END)
	{
		ulid_set_last_of(limit, ULID_MAX_MS);
		if (strategy < BTEqualStrategyNumber)
			return BTLessEqualStrategyNumber;
		return BTGreaterStrategyNumber;
	}

	/*
	 * "id < first of a millisecond" and "id <= last of the one before" mean
	 * the same, but the server does not know that no id lies between the two.
	 * Only the second proves a predicate like "id <= ulid_max(...)".
	 */
	if (strategy == BTLessStrategyNumber && boundary > 0)
	{
		ulid_set_last_of(limit, boundary - 1);
		return BTLessEqualStrategyNumber;
	}

	ulid_set_first_of(limit, boundary);
	return strategy;
}

/*
 * Turn a boundary into a limit for a uuid column, whose operator family does
 * not know boundaries.  The limit is the first uuid from the boundary on, or
 * with "before" the last one before it.
 *
 * No uuid lies before the first boundary, or from the last one on.  The result
 * is then NULL, and no uuid passes a comparison with that.
 */
Datum
ulid_boundary_uuid(PG_FUNCTION_ARGS)
{
	int64		ms = PG_GETARG_INT64(0);
	bool		before = PG_GETARG_BOOL(1);
	Ulid	   *id;

	if (before)
		ms--;
	if (ms < 0 || ms > ULID_MAX_MS)
		PG_RETURN_NULL();

	id = palloc(sizeof(Ulid));
	if (before)
		ulid_set_last_of(id, ms);
	else
		ulid_set_first_of(id, ms);
	PG_RETURN_ULID_P(id);
}
