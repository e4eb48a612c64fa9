/*
 * estimate.c
 *	  Row estimates for the inequalities between ids.
 *
 * The server's estimators fall short in two ways.  They cannot interpolate
 * within a histogram bucket of a type they do not know, which makes any narrow
 * window one row.  And a lower bound is paired with an upper bound only if
 * they are the server's own estimators; the results of others are multiplied,
 * as if the bounds were independent.
 *
 * So a single bound is left to the server, disguised as a type it knows, and
 * each bound reports only the share of rows that it keeps of those that the
 * bounds before it kept.  The product of the shares is then the whole range.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "bounds.h"

PG_FUNCTION_INFO_V1(ulid_ineq_sel);

/* One inequality between ids */
typedef struct Bound
{
	Oid			opno;
	List	   *args;
	PGFunction	estimator;		/* the server's, for this operator */
	Node	   *column;			/* what it limits, if by a fixed value */
	bool		upper;
	Selectivity guard;			/* if it is only a guard; else negative */
} Bound;

typedef struct Search
{
	List	   *args;			/* of the clause to find */
	List	   *clauses;		/* the AND list that holds it */
} Search;

/*
 * Half of a rewritten comparison with time only guards against times out of
 * range.  It keeps every row, and its negation none.
 */
static Selectivity
estimate_guard(Node *limit, bool upper)
{
	PGFunction	function = NULL;

	if (IsA(limit, FuncExpr))
		function = ulid_function_address(((FuncExpr *) limit)->funcid);
	if (function != ulid_after_max && function != ulid_before_min)
		return -1.0;
	return (function == ulid_after_max) == upper ? 1.0 : 0.0;
}

/* Anyone can attach an estimator to any operator, so check what this one is. */
static bool
read_bound(Oid opno, List *args, Bound *bound)
{
	PGFunction	function;
	bool		on_left;
	Node	   *limit;

	if (list_length(args) != 2 ||
		get_typlen(exprType(linitial(args))) != ULID_LEN ||
		get_typlen(exprType(lsecond(args))) != ULID_LEN)
		return false;

	function = ulid_function_address(get_opcode(opno));
	on_left = contain_var_clause(linitial(args));
	limit = list_nth(args, on_left ? 1 : 0);

	bound->opno = opno;
	bound->args = args;
	bound->estimator = function == ulid_lt ? scalarltsel :
		function == ulid_le ? scalarlesel :
		function == ulid_gt ? scalargtsel :
		function == ulid_ge ? scalargesel : NULL;
	bound->upper = on_left == (function == ulid_lt || function == ulid_le);
	bound->column = NULL;
	bound->guard = -1.0;

	/* Against another column, the server's flat guess stays as it is. */
	if (!contain_var_clause(limit))
	{
		bound->guard = estimate_guard(limit, bound->upper);
		if (bound->guard < 0.0 && !contain_volatile_functions(limit))
			bound->column = list_nth(args, on_left ? 0 : 1);
	}
	return bound->estimator != NULL;
}

/*
 * The server interpolates a macaddr as the big-endian number in its 6 bytes,
 * which are the milliseconds of a ulid.  It goes by the type of the expression
 * for that alone; the statistics, their permission checks and the look at the
 * index's real ends go by the column underneath.
 */
static Node *
as_macaddr(Node *id)
{
	return applyRelabelType(id, MACADDROID, -1, InvalidOid, COERCE_IMPLICIT_CAST, -1, false);
}

static Selectivity
estimate_alone(PlannerInfo *root, const Bound *bound, int varRelid)
{
	List	   *args = list_make2(as_macaddr(linitial(bound->args)),
								  as_macaddr(lsecond(bound->args)));

	return DatumGetFloat8(DirectFunctionCall4(bound->estimator, PointerGetDatum(root),
											  ObjectIdGetDatum(bound->opno),
											  PointerGetDatum(args), Int32GetDatum(varRelid)));
}

static OpExpr *
as_operator(Node *clause)
{
	if (IsA(clause, RestrictInfo))
		clause = (Node *) ((RestrictInfo *) clause)->clause;
	return is_opclause(clause) ? (OpExpr *) clause : NULL;
}

/* An estimator is told only its arguments; their address gives the clause away. */
static bool
find_and_list(Node *node, void *context)
{
	Search	   *search = context;
	ListCell   *cell;

	if (node == NULL)
		return false;
	if (IsA(node, RestrictInfo))
	{
		RestrictInfo *rinfo = (RestrictInfo *) node;

		return find_and_list((Node *) (rinfo->orclause ? rinfo->orclause : rinfo->clause), search);
	}
	if (IsA(node, List) || is_andclause(node))
	{
		search->clauses = IsA(node, List) ? (List *) node : ((BoolExpr *) node)->args;
		foreach(cell, search->clauses)
		{
			OpExpr	   *op = as_operator(lfirst(cell));

			if (op != NULL && op->args == search->args)
				return true;
		}
	}
	else if (!IsA(node, BoolExpr) && !IsA(node, BooleanTest))
		return false;
	return expression_tree_walker(node, find_and_list, search);
}

static List *
enclosing_clauses(PlannerInfo *root, Node *column, List *args)
{
	Search		search = {args, NIL};
	Bitmapset  *relids = pull_varnos(root, column);
	int			relid = -1;

	while ((relid = bms_next_member(relids, relid)) >= 0)
	{
		RelOptInfo *rel = relid < root->simple_rel_array_size ? root->simple_rel_array[relid] : NULL;

		if (rel != NULL && (find_and_list((Node *) rel->baserestrictinfo, &search) ||
							find_and_list((Node *) rel->joininfo, &search)))
			return search.clauses;
	}
	return find_and_list(root->parse->havingQual, &search) ? search.clauses : NIL;
}

/* Pair the tightest bounds, by the rules that hold for a timestamptz column. */
static Selectivity
estimate_range(PlannerInfo *root, Node *column, Selectivity lower, Selectivity upper, int varRelid)
{
	Selectivity overlap;

	if (lower == DEFAULT_INEQ_SEL || upper == DEFAULT_INEQ_SEL)
		return DEFAULT_RANGE_INEQ_SEL;

	/* Each bound has left out the NULLs. */
	overlap = lower + upper - 1.0 + nulltestsel(root, IS_NULL, column, varRelid, JOIN_INNER, NULL);
	if (overlap < -0.01)
		return DEFAULT_RANGE_INEQ_SEL;	/* the statistics must be off */
	return Max(overlap, 1e-10);
}

static Selectivity
estimate_share(PlannerInfo *root, const Bound *bound, int varRelid)
{
	Selectivity tightest[2] = {1.0, 1.0};	/* lower, upper */
	bool		seen[2] = {false, false};
	Selectivity kept = 1.0;
	ListCell   *cell;

	foreach(cell, enclosing_clauses(root, bound->column, bound->args))
	{
		RestrictInfo *rinfo = lfirst(cell);
		OpExpr	   *op = as_operator(lfirst(cell));
		bool		is_self = op != NULL && op->args == bound->args;
		Bound		other = *bound;
		Selectivity before = kept;
		Selectivity alone;

		if (!is_self && (op == NULL || !read_bound(op->opno, op->args, &other) ||
						 !equal(other.column, bound->column)))
			continue;

		/* The first bound's share is its own estimate, which may be cached. */
		if (!seen[0] && !seen[1] && IsA(rinfo, RestrictInfo) && rinfo->norm_selec >= 0.0)
			alone = rinfo->norm_selec;
		else
			alone = estimate_alone(root, &other, varRelid);
		tightest[other.upper] = Min(tightest[other.upper], alone);
		seen[other.upper] = true;

		kept = seen[0] && seen[1] ?
			estimate_range(root, bound->column, tightest[0], tightest[1], varRelid) : alone;
		kept = Min(kept, before);
		if (is_self)
			return before > 0.0 ? kept / before : 1.0;
	}
	return estimate_alone(root, bound, varRelid);
}

Datum
ulid_ineq_sel(PG_FUNCTION_ARGS)
{
	PlannerInfo *root = (PlannerInfo *) PG_GETARG_POINTER(0);
	int			varRelid = PG_GETARG_INT32(3);
	Bound		bound;

	if (!read_bound(PG_GETARG_OID(1), (List *) PG_GETARG_POINTER(2), &bound))
		PG_RETURN_FLOAT8(DEFAULT_INEQ_SEL);
	if (bound.guard >= 0.0)
		PG_RETURN_FLOAT8(bound.guard);
	if (bound.column == NULL)
		PG_RETURN_FLOAT8(estimate_alone(root, &bound, varRelid));
	PG_RETURN_FLOAT8(estimate_share(root, &bound, varRelid));
}
