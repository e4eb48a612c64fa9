/*
 * conditions.c
 *	  What follows for a search from the ANDs and ORs of a condition on a time.
 *
 * A result only ever stands beside the original condition, to narrow a search.
 * It is true wherever the original is.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"

#include "planner/planner.h"

/* Any table may have an OR of so few arms made from a list, and none more. */
#define FEW_ARMS	32
#define MAX_ARMS	1000

/* The relation that conditions are being read for */
typedef struct Scope
{
	PlannerInfo *root;
	const RelOptInfo *rel;
	List	   *times;
	int			max_arms;
} Scope;

static Expr *make_searchable(const Scope *scope, Expr *clause, List *guards);

static bool
mentions_relation(const Scope *scope, Node *node)
{
	return bms_overlap(scope->rel->relids, pull_varnos(scope->root, node));
}

static bool
cannot_fail(const Expr *value)
{
	return IsA(value, Const) || IsA(value, Param) || IsA(value, Var);
}

/* Makes "CASE WHEN guards THEN value END". */
static Expr *
behind_guards(List *guards, Expr *value)
{
	CaseWhen   *when = makeNode(CaseWhen);
	CaseExpr   *choice = makeNode(CaseExpr);

	when->expr = make_ands_explicit(guards);
	when->result = value;
	when->location = -1;

	choice->casetype = exprType((Node *) value);
	choice->args = list_make1(when);
	choice->defresult = (Expr *) makeNullConst(choice->casetype, -1, InvalidOid);
	choice->location = -1;
	return (Expr *) choice;
}

/* Does the work of make_searchable() for a clause that is no AND or OR. */
static Expr *
make_test_searchable(const Scope *scope, Expr *clause, List *guards)
{
	UlidComparison cmp;

	if (guards == NIL && !IsA(clause, ScalarArrayOpExpr))
		return clause;
	if (!ulid_read_comparison(scope->times, (Node *) clause, &cmp))
		return clause;

	if (cmp.is_list)
	{
		Expr	   *spelt_out = ulid_spell_out(scope->root, &cmp, scope->max_arms);

		if (spelt_out == NULL)
			return clause;
		return make_searchable(scope, spelt_out, guards);
	}

	if (cannot_fail(cmp.value))
		return clause;
	return ulid_compare_time(cmp.time, cmp.strategy, behind_guards(guards, cmp.value));
}

/* The server expects no AND right inside an AND, and no OR inside an OR. */
static List *
append_flat(List *args, BoolExprType boolop, Expr *arg)
{
	if (IsA(arg, BoolExpr) && ((BoolExpr *) arg)->boolop == boolop)
		return list_concat(args, ((BoolExpr *) arg)->args);
	return lappend(args, arg);
}

/*
 * Returns a clause with its lists of times spelt out, and with its values behind
 * their guards.  Returns the same pointer if there is nothing to change.
 *
 * Guards matter in a join like this one, where "value" is text:
 *
 *		unit = 'date' AND created_at < value::timestamptz OR unit = 'age' AND ...
 *
 * A filter casts the value only where the unit is 'date'.  A search for the arm
 * would cast it first, and fail on the other rows.  So a value that may fail is
 * put behind the tests that come before it in its AND, up to the last one that
 * is not about this relation.  "guards" are those of the ANDs around the clause.
 */
static Expr *
make_searchable(const Scope *scope, Expr *clause, List *guards)
{
	BoolExpr   *group = (BoolExpr *) clause;
	List	   *outer_guards = guards;
	List	   *args = NIL;
	bool		changed = false;
	int			nargs;

	CHECK_FOR_INTERRUPTS();
	if (!is_andclause(clause) && !is_orclause(clause))
		return make_test_searchable(scope, clause, guards);

	check_stack_depth();
	nargs = list_length(group->args);
	for (int i = 0; i < nargs; i++)
	{
		Expr	   *arg = list_nth(group->args, i);
		Expr	   *searchable = make_searchable(scope, arg, guards);

		args = append_flat(args, group->boolop, searchable);
		if (searchable != arg)
			changed = true;

		if (is_andclause(clause) && i < nargs - 1 &&
			!mentions_relation(scope, (Node *) arg))
			guards = list_concat_copy(outer_guards, list_copy_head(group->args, i + 1));
	}

	if (!changed)
		return clause;
	return makeBoolExpr(group->boolop, args, -1);
}

/*
 * Returns a clause in the form in which a bitmap scan of the relation is to
 * search for it.  That is the same pointer if the clause will do as it is.
 */
Expr *
ulid_searchable(PlannerInfo *root, const RelOptInfo *rel, List *times,
				Expr *clause)
{
	/* Planning an arm takes about as long as reading two pages. */
	int			worthwhile_arms = (int) Min(rel->pages / 2, MAX_ARMS);
	Scope		scope = {root, rel, times, Max(worthwhile_arms, FEW_ARMS)};

	return make_searchable(&scope, clause, NIL);
}

/*
 * Returns a value that an arm of an OR keeps a time below, or else above.
 * Returns NULL if the arm has none of the time's own type that cannot fail.
 */
static Expr *
limit_of_arm(UlidTime *time, Expr *arm, bool upper)
{
	List	   *times = list_make1(time);
	ListCell   *cell;

	foreach(cell, make_ands_implicit(arm))
	{
		UlidComparison cmp;

		if (!ulid_read_comparison(times, lfirst(cell), &cmp))
			continue;
		if (!IsA(cmp.value, Const) && !IsA(cmp.value, Param))
			continue;
		if (exprType((Node *) cmp.value) == time->type && ulid_has_bound(&cmp, upper))
			return cmp.value;
	}
	return NULL;
}

/* Returns the limit of each arm on one side, or NIL if an arm has none. */
static List *
limits_of_arms(UlidTime *time, List *arms, bool upper)
{
	List	   *limits = NIL;
	ListCell   *cell;

	foreach(cell, arms)
	{
		Expr	   *limit = limit_of_arm(time, lfirst(cell), upper);

		if (limit == NULL)
			return NIL;
		limits = lappend(limits, limit);
	}
	return limits;
}

/* Makes LEAST or GREATEST of the values, which is a constant if they all are. */
static Expr *
extreme_of(List *values, MinMaxOp which)
{
	MinMaxExpr *extreme = makeNode(MinMaxExpr);

	extreme->minmaxtype = exprType(linitial(values));
	extreme->op = which;
	extreme->args = values;
	extreme->location = -1;
	return (Expr *) eval_const_expressions(NULL, (Node *) extreme);
}

/*
 * Returns one comparison of a time that holds in every arm of an OR, or NULL.
 * Arms that have both ends get none, since they are better searched one by one.
 */
static Expr *
range_of_arms(UlidTime *time, List *arms)
{
	List	   *lower_limits = limits_of_arms(time, arms, false);
	List	   *upper_limits = limits_of_arms(time, arms, true);

	if (upper_limits != NIL && lower_limits == NIL)
		return ulid_compare_time(time, BTLessEqualStrategyNumber,
								 extreme_of(upper_limits, IS_GREATEST));
	if (lower_limits != NIL && upper_limits == NIL)
		return ulid_compare_time(time, BTGreaterEqualStrategyNumber,
								 extreme_of(lower_limits, IS_LEAST));
	return NULL;
}

/*
 * Returns the plain comparisons of times that follow from a list, or from an OR
 * of two arms.  Only a bitmap scan can search for those themselves, and it
 * returns its rows in no order.
 *
 * Paging is often written as "time < t OR (time = t AND x < y)", and an ordered
 * scan can start at "time <= t".
 */
List *
ulid_ranges_of(PlannerInfo *root, List *times, Expr *clause)
{
	List	   *ranges = NIL;
	UlidComparison list;
	List	   *arms;
	ListCell   *cell;

	if (IsA(clause, ScalarArrayOpExpr) && ulid_read_comparison(times, (Node *) clause, &list))
		return ulid_range_of_list(root, &list);
	if (!is_orclause(clause))
		return NIL;
	arms = ((BoolExpr *) clause)->args;
	if (list_length(arms) != 2)
		return NIL;

	foreach(cell, times)
	{
		Expr	   *range = range_of_arms(lfirst(cell), arms);

		if (range != NULL)
			ranges = lappend(ranges, range);
	}
	return ranges;
}

static bool
is_known_before_scan(const Scope *scope, Node *value)
{
	if (IsA(value, Const))
		return true;
	return !mentions_relation(scope, value) &&
		!contain_volatile_functions(value) &&
		!contain_subplans(value);
}

/* Does the work of bounds_of() for a clause that is no AND or OR. */
static List *
bounds_of_test(const Scope *scope, Expr *clause, bool fold)
{
	Expr	   *on_uuid = ulid_as_uuid_condition((Node *) clause);
	UlidComparison cmp;

	if (on_uuid != NULL)
	{
		Bitmapset  *relids = pull_varnos(scope->root, get_leftop(on_uuid));

		if (!bms_equal(relids, scope->rel->relids))
			return NIL;
		if (!is_known_before_scan(scope, get_rightop(on_uuid)))
			return NIL;
		return list_make1(on_uuid);
	}

	if (!ulid_read_comparison(scope->times, (Node *) clause, &cmp))
		return NIL;
	if (!is_known_before_scan(scope, (Node *) cmp.value))
		return NIL;
	return ulid_make_bounds(&cmp, ulid_relabel(cmp.time->id, cmp.time->id_type), fold);
}

/* Returns conditions on the relation's ids that all hold where the clause does. */
static List *
bounds_of(const Scope *scope, Expr *clause, bool fold)
{
	List	   *result = NIL;
	ListCell   *cell;

	CHECK_FOR_INTERRUPTS();
	check_stack_depth();

	if (is_andclause(clause))
	{
		foreach(cell, ((BoolExpr *) clause)->args)
			result = list_concat(result, bounds_of(scope, lfirst(cell), fold));
		return result;
	}

	if (is_orclause(clause))
	{
		foreach(cell, ((BoolExpr *) clause)->args)
		{
			List	   *bounds = bounds_of(scope, lfirst(cell), fold);

			/* An arm that has no bounds lets any id through. */
			if (bounds == NIL)
				return NIL;
			result = lappend(result, make_ands_explicit(bounds));
		}
		return list_make1(make_orclause(result));
	}

	return bounds_of_test(scope, clause, fold);
}

/*
 * Returns conditions on the relation's ids that all hold where all the clauses
 * do.  None of them is true for a NULL id.  "fold" is as for ulid_make_bounds().
 */
List *
ulid_implied_bounds(PlannerInfo *root, const RelOptInfo *rel, List *times,
					List *clauses, bool fold)
{
	Scope		scope = {root, rel, times, MAX_ARMS};
	List	   *bounds = NIL;
	ListCell   *cell;

	foreach(cell, clauses)
	{
		Expr	   *clause = lfirst(cell);

		/* Even with no times, a uuid column can be compared with a ulid. */
		if (times != NIL)
			clause = make_searchable(&scope, clause, NIL);
		bounds = list_concat(bounds, bounds_of(&scope, clause, fold));
	}
	return bounds;
}
