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
PG_FUNCTION_INFO_V1(ulid_boundary_uuid);

static Datum
checked(int64 ms, Node *escontext)
{
	if (ms < 0 || ms > ULID_BOUNDARY_END)
		errsave(escontext,
				(errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				 errmsg("value \"%lld\" is out of range for type %s", (long long) ms, "ulid_boundary"),
				 errdetail("A boundary is a number of milliseconds from 0 to %lld.",
						   (long long) ULID_BOUNDARY_END)));
	return Int64GetDatum(ms);
}

/* The text and the binary form are bigint's.  A soft error there gives 0. */
Datum
ulid_boundary_in(PG_FUNCTION_ARGS)
{
	return checked(DatumGetInt64(int8in(fcinfo)), fcinfo->context);
}

Datum
ulid_boundary_recv(PG_FUNCTION_ARGS)
{
	return checked(pq_getmsgint64((StringInfo) PG_GETARG_POINTER(0)), NULL);
}

/* Two boundaries are compared by bigint's own functions. */
#define ID_FIRST		ulid_compare_with_boundary(PG_GETARG_ULID_P(0), PG_GETARG_INT64(1))
#define BOUNDARY_FIRST	(-ulid_compare_with_boundary(PG_GETARG_ULID_P(1), PG_GETARG_INT64(0)))

#define DEFINE_COMPARISON(name, result) \
	PG_FUNCTION_INFO_V1(name); \
	Datum name(PG_FUNCTION_ARGS) { return result; } \
	extern int no_such_variable

DEFINE_COMPARISON(ulid_lt_boundary, BoolGetDatum(ID_FIRST < 0));
DEFINE_COMPARISON(ulid_le_boundary, BoolGetDatum(ID_FIRST <= 0));
DEFINE_COMPARISON(ulid_eq_boundary, BoolGetDatum(ID_FIRST == 0));
DEFINE_COMPARISON(ulid_ge_boundary, BoolGetDatum(ID_FIRST >= 0));
DEFINE_COMPARISON(ulid_gt_boundary, BoolGetDatum(ID_FIRST > 0));
DEFINE_COMPARISON(ulid_cmp_boundary, Int32GetDatum(ID_FIRST));
DEFINE_COMPARISON(ulid_boundary_lt_ulid, BoolGetDatum(BOUNDARY_FIRST < 0));
DEFINE_COMPARISON(ulid_boundary_le_ulid, BoolGetDatum(BOUNDARY_FIRST <= 0));
DEFINE_COMPARISON(ulid_boundary_eq_ulid, BoolGetDatum(BOUNDARY_FIRST == 0));
DEFINE_COMPARISON(ulid_boundary_ge_ulid, BoolGetDatum(BOUNDARY_FIRST >= 0));
DEFINE_COMPARISON(ulid_boundary_gt_ulid, BoolGetDatum(BOUNDARY_FIRST > 0));
DEFINE_COMPARISON(ulid_boundary_cmp_ulid, Int32GetDatum(BOUNDARY_FIRST));

StrategyNumber
ulid_boundary_as_id(StrategyNumber strategy, UlidBoundary boundary, Ulid *limit)
{
	if (boundary == ULID_BOUNDARY_END)
	{
		/* Every id, or none */
		ulid_set_last_of(limit, ULID_MAX_MS);
		return strategy < BTEqualStrategyNumber ? BTLessEqualStrategyNumber : BTGreaterStrategyNumber;
	}

	/*
	 * A predicate that is written with ulid_max() follows from this form
	 * only.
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
 * The first uuid from the boundary on, or else the last one before it.  At the
 * ends there is none, and no uuid passes a comparison with the NULL.
 */
Datum
ulid_boundary_uuid(PG_FUNCTION_ARGS)
{
	bool		before = PG_GETARG_BOOL(1);
	int64		ms = PG_GETARG_INT64(0) - before;
	Ulid	   *id;

	if (ms < 0 || ms > ULID_MAX_MS)
		PG_RETURN_NULL();
	id = palloc(sizeof(Ulid));
	(before ? ulid_set_last_of : ulid_set_first_of) (id, ms);
	PG_RETURN_ULID_P(id);
}
