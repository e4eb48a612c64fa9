/*
 * selectivity.c
 *	  Row estimates for bounds on an id itself.
 *
 * The server pairs a lower bound with an upper one only if both use its own
 * estimators.  The results of others it multiplies.  So the first bound on a
 * column in an AND list answers for them all, and the others report 1.
 *
 * An estimator is told only its own arguments.  The first call therefore goes
 * through the relation's conditions, and leaves each answer in the server's cache.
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

/* The server's estimate for a window that lies between two values of its sample */
#define TINY_SELECTIVITY	1e-10

/* How far below zero rounding can take a window's estimate */
#define ROUNDING_ERROR		0.01

/*
 * Under a test like IS TRUE, and in HAVING, clauses are bare: they have no
 * RestrictInfo, and so no cache.  The search starts again for each bound there,
 * which would be quadratic.  So it gives up after this many bare clauses, and
 * later bounds are estimated alone.
 */
#define MAX_BARE_CLAUSES	1000

/* "column STRATEGY limit", where the limit is an id or a boundary */
typedef struct Bound
{
	RestrictInfo *info;			/* NULL for a bare clause */
	List	   *args;			/* the operator's, which identify the clause */
	Node	   *column;
	Node	   *limit;
	StrategyNumber strategy;
} Bound;

/* The search for the bound that the server has asked about */
typedef struct BoundSearch
{
	PlannerInfo *root;
	Oid			opno;
	List	   *args;
	Selectivity result;			/* negative until it is found */
	int			bare_clauses;	/* met so far */
} BoundSearch;

static void search_arms(BoundSearch *search, const RestrictInfo *info);
static bool search_bare(Node *node, void *context);

/* If the operator is an inequality of an id, fills in all but bound->info. */
static bool
read_bound(Oid opno, List *args, Bound *bound)
{
	StrategyNumber strategy = ulid_strategy_among(ulid_objects.with_boundary, opno);
	bool		column_is_first = true;

	/* Of two ids, either can be the column. */
	if (strategy == InvalidStrategy)
	{
		strategy = ulid_strategy_among(ulid_objects.with_ulid, opno);
		if (strategy == InvalidStrategy)
			return false;
		column_is_first = contain_var_clause(linitial(args));
	}
	if (strategy == BTEqualStrategyNumber)
		return false;

	bound->args = args;
	if (column_is_first)
	{
		bound->column = linitial(args);
		bound->limit = lsecond(args);
		bound->strategy = strategy;
	}
	else
	{
		bound->column = lsecond(args);
		bound->limit = linitial(args);
		bound->strategy = BTCommuteStrategyNumber(strategy);
	}
	return true;
}

/*
 * Has the server's own estimator judge "column STRATEGY id".
 *
 * The server cannot interpolate within a histogram bucket of a type that it does
 * not know, which would make any narrow window one row.  It interpolates a
 * macaddr as the big-endian number in its 6 bytes, and those are the milliseconds
 * of a ulid.  So both sides are labelled as macaddr.  The server goes by that
 * label only to interpolate.  The statistics, their permission checks and its
 * look at the ends of the index go by the column underneath.
 */
static Selectivity
estimate_as_macaddr(PlannerInfo *root, Node *column, StrategyNumber strategy,
					Node *id, int relid)
{
	static const PGFunction estimators[] = {
		[BTLessStrategyNumber] = scalarltsel,
		[BTLessEqualStrategyNumber] = scalarlesel,
		[BTGreaterEqualStrategyNumber] = scalargesel,
		[BTGreaterStrategyNumber] = scalargtsel
	};

	/* A histogram serves only the operators that it was sorted by. */
	Oid			column_type = getBaseType(exprType(ulid_unlabel(column)));
	Oid			opno = ulid_operators_of(column_type)[strategy];
	List	   *args = list_make2(ulid_relabel(column, MACADDROID),
								  ulid_relabel(id, MACADDROID));

	Assert(estimators[strategy] != NULL);
	return DatumGetFloat8(DirectFunctionCall4(estimators[strategy],
											  PointerGetDatum(root),
											  ObjectIdGetDatum(opno),
											  PointerGetDatum(args),
											  Int32GetDatum(relid)));
}

/* Estimates the share of the rows that one bound keeps. */
static Selectivity
estimate_alone(PlannerInfo *root, const Bound *bound, int relid)
{
	Const	   *boundary;
	StrategyNumber strategy;
	Ulid	   *id;
	Const	   *limit;

	if (exprType(bound->limit) != ulid_objects.boundary)
		return estimate_as_macaddr(root, bound->column, bound->strategy, bound->limit, relid);

	boundary = (Const *) estimate_expression_value(root, bound->limit);
	if (!IsA(boundary, Const))
		return DEFAULT_INEQ_SEL;
	if (boundary->constisnull)
		return 0.0;

	id = palloc(sizeof(Ulid));
	strategy = ulid_boundary_as_id(bound->strategy, DatumGetInt64(boundary->constvalue), id);
	limit = makeConst(MACADDROID, -1, InvalidOid, ULID_LEN, UlidPGetDatum(id), false, false);
	return estimate_as_macaddr(root, bound->column, strategy, (Node *) limit, relid);
}

/*
 * Estimates a window from the shares that its two bounds keep, by the rules that
 * clauselist_selectivity() has for a timestamptz column.
 */
static Selectivity
estimate_window(PlannerInfo *root, Node *column, Selectivity by_lower,
				Selectivity by_upper)
{
	Selectivity overlap;

	if (by_lower == DEFAULT_INEQ_SEL || by_upper == DEFAULT_INEQ_SEL)
		return DEFAULT_RANGE_INEQ_SEL;

	/* Each bound has left out the NULLs, so they were taken off twice. */
	overlap = by_lower + by_upper - 1.0;
	overlap += nulltestsel(root, IS_NULL, column, 0, JOIN_INNER, NULL);

	/* Bounds that far out of order suggest that the statistics are wrong. */
	if (overlap < -ROUNDING_ERROR)
		return DEFAULT_RANGE_INEQ_SEL;
	if (overlap < TINY_SELECTIVITY)
		return TINY_SELECTIVITY;
	return Min(overlap, 1.0);
}

/* Estimates bounds on one column, of which the tightest on each side counts. */
static Selectivity
estimate_together(PlannerInfo *root, List *bounds)
{
	const Bound *first = linitial(bounds);
	Selectivity by_lower = 1.0;
	Selectivity by_upper = 1.0;
	bool		has_lower = false;
	bool		has_upper = false;
	ListCell   *cell;

	foreach(cell, bounds)
	{
		const Bound *bound = lfirst(cell);
		Selectivity alone = estimate_alone(root, bound, 0);

		if (bound->strategy < BTEqualStrategyNumber)
		{
			by_upper = Min(by_upper, alone);
			has_upper = true;
		}
		else
		{
			by_lower = Min(by_lower, alone);
			has_lower = true;
		}
	}

	if (!has_lower)
		return by_upper;
	if (!has_upper)
		return by_lower;
	return estimate_window(root, first->column, by_lower, by_upper);
}

/* Gives the first of a column's bounds the estimate of them all, and the rest 1. */
static void
answer_for_column(BoundSearch *search, List *bounds)
{
	const Bound *first = linitial(bounds);
	Selectivity answer = 1.0;
	ListCell   *cell;

	/*
	 * A bare clause has no cache, so this runs again for each of them.  Only
	 * the run that is for the first needs the estimate.
	 */
	if (first->info != NULL || first->args == search->args)
		answer = estimate_together(search->root, bounds);

	foreach(cell, bounds)
	{
		const Bound *bound = lfirst(cell);

		if (bound->info != NULL)
		{
			bound->info->norm_selec = answer;
			bound->info->outer_selec = answer;
		}
		if (bound->args == search->args)
			search->result = answer;
		answer = 1.0;
	}
}

/* Answers for the bounds of one AND list, a column at a time. */
static void
answer_for_bounds(BoundSearch *search, List *bounds)
{
	while (bounds != NIL)
	{
		Bound	   *first = linitial(bounds);
		List	   *on_column = list_make1(first);
		List	   *others = NIL;
		ListCell   *cell;

		for_each_from(cell, bounds, 1)
		{
			Bound	   *bound = lfirst(cell);

			if (equal(bound->column, first->column))
				on_column = lappend(on_column, bound);
			else
				others = lappend(others, bound);
		}
		answer_for_column(search, on_column);
		bounds = others;
	}
}

/*
 * Is this the clause that the server has asked about?  Among a relation's own
 * restrictions, "at_top", an equal one counts too: the server estimates a partial
 * index's predicate in place of the restriction that it makes needless.
 */
static bool
is_asked_about(const BoundSearch *search, const OpExpr *op, bool at_top)
{
	if (op->opno != search->opno)
		return false;
	if (op->args == search->args)
		return true;
	return at_top && equal(op->args, search->args);
}

/*
 * Looks at one clause of an AND list, which may be bare or in a RestrictInfo.
 * Returns it as a Bound if it is one that has no estimate yet, or else NULL.
 */
static Bound *
search_member(BoundSearch *search, Node *member, bool at_top)
{
	Bound		bound = {0};
	OpExpr	   *op = (OpExpr *) member;

	if (IsA(member, RestrictInfo))
	{
		bound.info = (RestrictInfo *) member;
		op = (OpExpr *) bound.info->clause;
	}

	if (!IsA(op, OpExpr))
	{
		/* The server estimates an OR by its copy that has RestrictInfos. */
		if (bound.info != NULL && bound.info->orclause != NULL)
			search_arms(search, bound.info);
		else
			search_bare((Node *) op, search);
		return NULL;
	}

	if (bound.info != NULL && bound.info->norm_selec >= 0)
	{
		if (is_asked_about(search, op, at_top))
			search->result = bound.info->norm_selec;
		return NULL;
	}

	if (!read_bound(op->opno, op->args, &bound))
		return NULL;
	if (contain_var_clause(bound.limit) || contain_volatile_functions(bound.limit))
		return NULL;
	return ULID_COPY(&bound);
}

/* Answers for the bounds in an AND list, and in those nested within it. */
static void
search_list(BoundSearch *search, List *clauses, bool at_top)
{
	List	   *bounds = NIL;
	ListCell   *cell;

	CHECK_FOR_INTERRUPTS();
	check_stack_depth();
	foreach(cell, clauses)
	{
		Bound	   *bound = search_member(search, lfirst(cell), at_top);

		if (bound != NULL)
			bounds = lappend(bounds, bound);
	}
	answer_for_bounds(search, bounds);
}

/* Each arm of a RestrictInfo's OR is a RestrictInfo, or an AND of them. */
static void
search_arms(BoundSearch *search, const RestrictInfo *info)
{
	ListCell   *cell;

	foreach(cell, castNode(BoolExpr, info->orclause)->args)
	{
		Node	   *arm = lfirst(cell);

		if (is_andclause(arm))
			search_list(search, ((BoolExpr *) arm)->args, false);
		else if (castNode(RestrictInfo, arm)->orclause != NULL)
			search_arms(search, (RestrictInfo *) arm);
	}
}

/*
 * Finds the AND lists under the ORs, NOTs and tests like IS TRUE of a bare
 * clause.  Returns true, which ends a walk, on giving up.
 */
static bool
search_bare(Node *node, void *context)
{
	BoundSearch *search = context;

	if (node == NULL)
		return false;

	if (is_andclause(node))
		search->bare_clauses += list_length(((BoolExpr *) node)->args);
	else
		search->bare_clauses++;
	if (search->bare_clauses > MAX_BARE_CLAUSES)
		return true;

	if (is_andclause(node))
		search_list(search, ((BoolExpr *) node)->args, false);
	else if (IsA(node, BoolExpr) || IsA(node, BooleanTest))
		return expression_tree_walker(node, search_bare, search);
	return false;
}

/* Searches all the conditions in which a bound on this relation can stand. */
static void
search_relation(BoundSearch *search, int relid)
{
	PlannerInfo *root = search->root;
	List	   *having = (List *) root->parse->havingQual;
	RelOptInfo *rel;

	/* An outer join has a number too, but no relation. */
	if (relid >= root->simple_rel_array_size || root->simple_rel_array[relid] == NULL)
		return;

	rel = root->simple_rel_array[relid];
	search_list(search, rel->baserestrictinfo, true);
	search_list(search, rel->joininfo, false);
	if (rel->reloptkind == RELOPT_BASEREL && having != NIL)
		search_bare((Node *) make_ands_explicit(having), search);
}

/* This is the restriction estimator of <, <=, >= and > on an id. */
Datum
ulid_ineq_sel(PG_FUNCTION_ARGS)
{
	PlannerInfo *root = (PlannerInfo *) PG_GETARG_POINTER(0);
	Oid			opno = PG_GETARG_OID(1);
	List	   *args = (List *) PG_GETARG_POINTER(2);
	int			only_relid = PG_GETARG_INT32(3);
	BoundSearch search = {root, opno, args, -1.0, 0};
	Bitmapset  *relids;
	Bound		bound;

	/* Anyone can attach an estimator to any operator, so check this one. */
	if (!ulid_objects_exist() || !read_bound(opno, args, &bound))
		PG_RETURN_FLOAT8(DEFAULT_INEQ_SEL);

	relids = pull_varnos(root, bound.column);
	for (int relid = bms_next_member(relids, -1); relid >= 0;
		 relid = bms_next_member(relids, relid))
	{
		if (only_relid == 0 || only_relid == relid)
			search_relation(&search, relid);
	}

	/* A bound that stands in no AND list has no others to pair with. */
	if (search.result < 0)
		search.result = estimate_alone(root, &bound, only_relid);
	PG_RETURN_FLOAT8(search.result);
}
