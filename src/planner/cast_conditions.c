/*
 * cast_conditions.c
 *	  Restate conditions on an id's time as conditions on the id.
 *
 *		id::timestamptz >= t	becomes		id >= ulid_boundary(t, false)
 *		id::timestamptz = t		becomes		that AND id < ulid_boundary(t, true)
 *
 * Only the ANDs and ORs at the top of a condition are searched, since no index
 * could serve anything below them.  hook.c says when this runs.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "planner/time_cast.h"

typedef struct Place
{
	PlannerInfo *root;
	Index		relid;			/* whose ids to look for */
	bool		in_semijoin;
} Place;

/*
 * id::timestamp against a timestamptz is missing on purpose.  The server reads
 * the id's UTC time in the session's zone, where it does not always rise.
 */
static const struct
{
	Oid			cast_type;
	Oid			time_type;
	UlidBoundaryFunction function;
}			forms[] = {

	{TIMESTAMPTZOID, TIMESTAMPTZOID, {"ulid_boundary", ulid_boundary_of_timestamptz, true}},
	{TIMESTAMPTZOID, TIMESTAMPOID, {"ulid_boundary", ulid_boundary_of_timestamp, false}},
	{TIMESTAMPTZOID, DATEOID, {"ulid_boundary", ulid_boundary_of_date, false}},
	{TIMESTAMPOID, TIMESTAMPOID, {"ulid_boundary_utc", ulid_boundary_of_timestamptz, true}},
	{TIMESTAMPOID, DATEOID, {"ulid_boundary_utc", ulid_boundary_of_utc_date, true}},
	{INT8OID, INT8OID, {"ulid_boundary", ulid_boundary_of_epoch_ms, true}}
};

static Expr *
widen_integer(Expr *time)
{
	Oid			type = exprType((Node *) time);
	FuncExpr   *call;

	if (type != INT2OID && type != INT4OID)
		return time;
	call = makeFuncExpr(type == INT2OID ? F_INT8_INT2 : F_INT8_INT4, INT8OID, list_make1(time),
						InvalidOid, InvalidOid, COERCE_EXPLICIT_CAST);
	return (Expr *) (IsA(time, Const) ? eval_const_expressions(NULL, (Node *) call) : (Node *) call);
}

static Expr *
make_limit(const FuncExpr *cast, StrategyNumber strategy, Expr *time, int role)
{
	UlidComparison cmp = {
		.id = copyObject((Expr *) linitial(cast->args)),
		.time = widen_integer(copyObject(time)),
		.strategy = strategy,
		.schema = get_func_namespace(cast->funcid),
		.role = role
	};

	for (size_t i = 0; i < lengthof(forms); i++)
	{
		if (forms[i].cast_type == cast->funcresulttype && forms[i].time_type == exprType((Node *) cmp.time))
			return ulid_make_time_limit(&cmp, &forms[i].function);
	}
	return NULL;
}

/* The AND list that is to stand for a comparison, or NIL to leave it alone */
static List *
restate(const Place *place, OpExpr *op, bool cast_first)
{
	FuncExpr   *cast = ulid_rewritable_cast(place->root, list_nth(op->args, cast_first ? 0 : 1), place->relid);
	Node	   *time = list_nth(op->args, cast_first ? 1 : 0);
	Bitmapset  *others;
	int			strategy;
	List	   *clauses;

	if (cast == NULL)
		return NIL;
	strategy = get_op_opfamily_strategy(op->opno,
										lookup_type_cache(cast->funcresulttype, TYPECACHE_BTREE_OPFAMILY)->btree_opf);
	others = pull_varnos(place->root, time);

	/*
	 * The time must be safe to repeat, and one that an index could search
	 * for.
	 */
	if (strategy == InvalidStrategy || bms_is_member((int) place->relid, others) ||
		contain_volatile_functions(time) || contain_subplans(time))
		return NIL;

	if (strategy != BTEqualStrategyNumber)
		clauses = list_make1(make_limit(cast, cast_first ? strategy : BTCommuteStrategyNumber(strategy),
										(Expr *) time, bms_is_empty(others) ? ULID_ROLE_PLAIN : ULID_ROLE_IMPLIED));
	else if (place->in_semijoin && !bms_is_empty(others))
		return NIL;				/* its inner side could no longer be made
								 * unique */
	else
		clauses = list_make2(make_limit(cast, BTGreaterEqualStrategyNumber, (Expr *) time, ULID_ROLE_EQUALITY),
							 make_limit(cast, BTLessEqualStrategyNumber, (Expr *) time, ULID_ROLE_EQUALITY));
	if (list_member_ptr(clauses, NULL))
		return NIL;

	/* A join keeps the original, for hashing and for the other side's index. */
	return bms_is_empty(others) ? clauses : lcons(op, clauses);
}

static List *rewrite_and_list(const Place *place, List *clauses);

/* As restate(), for any member of an AND list.  An OR is changed in place. */
static List *
rewrite_clause(const Place *place, Node *clause)
{
	ListCell   *cell;

	if (is_opclause(clause) && list_length(((OpExpr *) clause)->args) == 2)
	{
		List	   *clauses = restate(place, (OpExpr *) clause, true);

		return clauses != NIL ? clauses : restate(place, (OpExpr *) clause, false);
	}
	if (!is_orclause(clause))
		return NIL;

	check_stack_depth();
	foreach(cell, ((BoolExpr *) clause)->args)
	{
		BoolExpr   *arm = lfirst(cell);
		List	   *clauses;

		if (is_andclause(arm))
			arm->args = rewrite_and_list(place, arm->args);
		else if ((clauses = rewrite_clause(place, (Node *) arm)) != NIL)
			lfirst(cell) = make_ands_explicit(clauses);
	}
	return NIL;
}

/* Allocates nothing for a list without a cast, which is nearly every list. */
static List *
rewrite_and_list(const Place *place, List *clauses)
{
	List	   *result = NIL;
	ListCell   *cell;

	foreach(cell, clauses)
	{
		List	   *replacement = rewrite_clause(place, lfirst(cell));

		if (replacement != NIL && result == NIL)
			result = list_concat(list_truncate(list_copy(clauses), foreach_current_index(cell)), replacement);
		else if (replacement != NIL)
			result = list_concat(result, replacement);
		else if (result != NIL)
			result = lappend(result, lfirst(cell));
	}
	return result != NIL ? result : clauses;
}

static void
rewrite_join_tree(Place place, Node *node)
{
	ListCell   *cell;

	check_stack_depth();
	if (IsA(node, FromExpr))
	{
		FromExpr   *from = (FromExpr *) node;

		foreach(cell, from->fromlist)
			rewrite_join_tree(place, lfirst(cell));
		from->quals = (Node *) rewrite_and_list(&place, (List *) from->quals);
	}
	else if (IsA(node, JoinExpr))
	{
		JoinExpr   *join = (JoinExpr *) node;

		rewrite_join_tree(place, join->larg);
		rewrite_join_tree(place, join->rarg);

		/* A full join can use no index, and is fussy about its conditions. */
		place.in_semijoin = join->jointype == JOIN_SEMI;
		if (join->jointype != JOIN_FULL)
			join->quals = (Node *) rewrite_and_list(&place, (List *) join->quals);
	}
}

void
ulid_rewrite_cast_conditions(PlannerInfo *root, Index relid)
{
	Place		place = {root, relid, false};
	ListCell   *cell;

	rewrite_join_tree(place, (Node *) root->parse->jointree);
	foreach(cell, planner_rt_fetch(relid, root)->securityQuals)
		lfirst(cell) = rewrite_and_list(&place, lfirst(cell));
}
