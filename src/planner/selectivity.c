/*
 * selectivity.c
 *	  Row estimates for bounds on an id itself.
 *
 * The server pairs a lower bound with an upper one only if both use its own
 * estimators.  The results of others it multiplies.  So each bound of an AND
 * list reports a share, such that the product is the range's estimate: the
 * tightest lower bound what it keeps, the tightest upper bound its part of that,
 * and any other 1.
 *
 * An estimator is told only its own arguments.  The first call therefore goes
 * through the relation's conditions, and leaves each share in the server's cache.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"

#include "planner/planner.h"

PG_FUNCTION_INFO_V1(ulid_ineq_sel);

/* "column STRATEGY limit", where the limit is an id or a boundary */
typedef struct Bound
{
	Node	   *clause;			/* as its list has it */
	List	   *args;
	Node	   *column;
	Node	   *limit;
	StrategyNumber strategy;
	Selectivity share;
} Bound;

typedef struct Search
{
	PlannerInfo *root;
	Oid			opno;
	List	   *args;			/* of the bound that was asked about */
	Selectivity result;			/* negative until that is found */
} Search;

static bool
read_bound(Oid opno, List *args, Bound *bound)
{
	StrategyNumber strategy = ulid_strategy_among(ulid_objects.with_boundary, opno);
	bool		on_left = true;

	if (strategy == InvalidStrategy && (strategy = ulid_strategy_among(ulid_objects.with_ulid, opno)) != InvalidStrategy)
		on_left = contain_var_clause(linitial(args));
	if (strategy == InvalidStrategy || strategy == BTEqualStrategyNumber)
		return false;
	bound->args = args;
	bound->column = list_nth(args, on_left ? 0 : 1);
	bound->limit = list_nth(args, on_left ? 1 : 0);
	bound->strategy = on_left ? strategy : BTCommuteStrategyNumber(strategy);
	return true;
}

/* Calling the usual function directly saves starting an executor for it. */
static Node *
estimate_boundary(PlannerInfo *root, Node *limit)
{
	FuncExpr   *call = (FuncExpr *) limit;
	Const	   *time;

	if (!IsA(call, FuncExpr) || call->funcid != ulid_objects.functions[ULID_OF_TIMESTAMPTZ] || !IsA(lsecond(call->args), Const))
		return estimate_expression_value(root, limit);
	time = (Const *) estimate_expression_value(root, linitial(call->args));
	if (!IsA(time, Const))
		return limit;
	return (Node *) makeConst(ulid_objects.boundary, -1, InvalidOid, sizeof(UlidBoundary), time->constisnull ? 0 :
							  DirectFunctionCall2(ulid_boundary_of_timestamptz, time->constvalue, lsecond_node(Const, call->args)->constvalue),
							  time->constisnull, FLOAT8PASSBYVAL);
}

/*
 * The server cannot interpolate within a histogram bucket of a type it does not
 * know, which would make any narrow window one row.  It interpolates a macaddr as
 * the big-endian number in its 6 bytes, which are the milliseconds of a ulid.  It
 * goes by the type of the expression for that alone; the statistics, their
 * permission checks and the look at the index's ends go by the column underneath.
 */
static Selectivity
estimate_alone(PlannerInfo *root, const Bound *bound, int relid)
{
	static const PGFunction estimators[] = {NULL, scalarltsel, scalarlesel, NULL, scalargesel, scalargtsel};
	StrategyNumber strategy = bound->strategy;
	Node	   *limit = bound->limit;
	bool		is_uuid = getBaseType(exprType(ulid_unlabel(bound->column))) == UUIDOID;

	if (exprType(limit) == ulid_objects.boundary)
	{
		Const	   *value = (Const *) estimate_boundary(root, limit);
		Ulid	   *id = palloc(sizeof(Ulid));

		if (!IsA(value, Const))
			return DEFAULT_INEQ_SEL;
		if (value->constisnull)
			return 0.0;
		strategy = ulid_boundary_as_id(strategy, DatumGetInt64(value->constvalue), id);
		limit = (Node *) makeConst(MACADDROID, -1, InvalidOid, ULID_LEN, UlidPGetDatum(id), false, false);
	}

	/* A histogram serves only the operators that it was sorted by. */
	return DatumGetFloat8(DirectFunctionCall4(estimators[strategy], PointerGetDatum(root),
											  ObjectIdGetDatum((is_uuid ? ulid_objects.with_uuid : ulid_objects.with_ulid)[strategy]),
											  PointerGetDatum(list_make2(ulid_relabel(bound->column, MACADDROID), ulid_relabel(limit, MACADDROID))),
											  Int32GetDatum(relid)));
}

/* From what each bound keeps alone, by the rules that hold for a timestamptz column */
static Selectivity
estimate_range(PlannerInfo *root, Node *column, Selectivity lower, Selectivity upper)
{
	Selectivity overlap;

	if (lower == DEFAULT_INEQ_SEL || upper == DEFAULT_INEQ_SEL)
		return DEFAULT_RANGE_INEQ_SEL;

	/* Each bound has left out the NULLs. */
	overlap = lower + upper - 1.0 + nulltestsel(root, IS_NULL, column, 0, JOIN_INNER, NULL);
	if (overlap < -0.01)
		return DEFAULT_RANGE_INEQ_SEL;	/* the statistics must be off */
	return Min(Max(overlap, 1e-10), 1.0);
}

static void
share_out(PlannerInfo *root, List *bounds)
{
	Bound	   *tightest[2] = {NULL, NULL}; /* the lower, and the upper */
	Selectivity kept[2] = {1.0, 1.0};
	ListCell   *cell;

	foreach(cell, bounds)
	{
		Bound	   *bound = lfirst(cell);
		int			side = bound->strategy < BTEqualStrategyNumber;
		Selectivity alone = estimate_alone(root, bound, 0);

		if (tightest[side] == NULL || alone < kept[side])
		{
			tightest[side] = bound;
			kept[side] = alone;
		}
	}
	if (tightest[0] != NULL && tightest[1] != NULL)
	{
		Selectivity both = estimate_range(root, tightest[0]->column, kept[0], kept[1]);

		/* No share may exceed 1, though the stock guess can exceed a bound. */
		kept[0] = Max(kept[0], both);
		kept[1] = both / kept[0];
	}
	for (int side = 0; side < 2; side++)
	{
		if (tightest[side] != NULL)
			tightest[side]->share = kept[side];
	}
}

static bool search_clause(Node *node, void *context);

/* A partial index's predicate stands in for a condition at the top that equals it. */
static void
search_list(Search *search, List *clauses, bool at_top)
{
	List	   *bounds = NIL;
	ListCell   *cell;

	CHECK_FOR_INTERRUPTS();
	foreach(cell, clauses)
	{
		RestrictInfo *info = IsA(lfirst(cell), RestrictInfo) ? lfirst(cell) : NULL;
		OpExpr	   *op = info ? (OpExpr *) info->clause : lfirst(cell);
		Bound		bound = {.clause = lfirst(cell),.share = 1.0};

		if (!IsA(op, OpExpr))
			search_clause(info && info->orclause ? (Node *) info->orclause : (Node *) op, search);
		else if (info != NULL && info->norm_selec >= 0)
		{
			if (op->opno == search->opno && (op->args == search->args || (at_top && equal(op->args, search->args))))
				search->result = info->norm_selec;
		}
		else if (read_bound(op->opno, op->args, &bound) && !contain_var_clause(bound.limit) && !contain_volatile_functions(bound.limit))
			bounds = lappend(bounds, ULID_COPY(&bound));
	}

	while (bounds != NIL)
	{
		List	   *range = NIL;
		List	   *others = NIL;
		Bound	   *first = linitial(bounds);
		Selectivity whole = 1.0;

		foreach(cell, bounds)
		{
			List	  **list = equal(((Bound *) lfirst(cell))->column, first->column) ? &range : &others;

			*list = lappend(*list, lfirst(cell));
		}

		/*
		 * Bare clauses have no cache.  The first answers for all, so that
		 * none is worked out twice.
		 */
		if (IsA(first->clause, RestrictInfo) || first->args == search->args)
			share_out(search->root, range);
		foreach(cell, range)
		{
			Bound	   *bound = lfirst(cell);

			whole *= bound->share;
			if (IsA(bound->clause, RestrictInfo))
				((RestrictInfo *) bound->clause)->norm_selec = ((RestrictInfo *) bound->clause)->outer_selec = bound->share;
			if (bound->args == search->args)
				search->result = bound->share;
		}
		if (!IsA(first->clause, RestrictInfo) && first->args == search->args)
			search->result = whole;
		bounds = others;
	}
}

static bool
search_clause(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (is_andclause(node))
		search_list(context, ((BoolExpr *) node)->args, false);
	else if (IsA(node, RestrictInfo))
		search_clause((Node *) ((RestrictInfo *) node)->orclause, context);
	else if (IsA(node, BoolExpr) || IsA(node, BooleanTest))
		return expression_tree_walker(node, search_clause, context);
	return false;
}

Datum
ulid_ineq_sel(PG_FUNCTION_ARGS)
{
	Search		search = {(PlannerInfo *) PG_GETARG_POINTER(0), PG_GETARG_OID(1), (List *) PG_GETARG_POINTER(2), -1.0};
	PlannerInfo *root = search.root;
	int			relid = PG_GETARG_INT32(3);
	Bitmapset  *relids;
	Bound		bound;

	/* Anyone can attach an estimator to any operator, so check this one. */
	if (!ulid_objects_exist() || !read_bound(search.opno, search.args, &bound))
		PG_RETURN_FLOAT8(DEFAULT_INEQ_SEL);

	/* An outer join has a number too, but no relation. */
	relids = pull_varnos(root, bound.column);
	for (int i = -1; (i = bms_next_member(relids, i)) >= 0 && i < root->simple_rel_array_size;)
	{
		RelOptInfo *rel = root->simple_rel_array[i];

		if (rel == NULL || (relid != 0 && relid != i))
			continue;
		search_list(&search, rel->baserestrictinfo, true);
		search_list(&search, rel->joininfo, false);
		if (rel->reloptkind == RELOPT_BASEREL)
			search_list(&search, (List *) root->parse->havingQual, false);
	}
	PG_RETURN_FLOAT8(search.result >= 0 ? search.result : estimate_alone(root, &bound, relid));
}
