/*
 * members.c
 *	  Restate a condition for one member of a UNION ALL, or for one partition.
 *
 * The parent may have no time of an id where a member has one.  A member gets its
 * conditions just after our hook has run: the server translates the parent's,
 * and simplifies them.  So the hook marks such a condition of the parent with a
 * call of ulid_restate(), whose support function is then called for each member,
 * and returns what the condition comes to there.  No plan has the call in it.
 *
 * A member's join conditions are not simplified, and so wait for its paths.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/appendinfo.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"

#include "planner/conditions/conditions.h"

PG_FUNCTION_INFO_V1(ulid_restate);

Datum
ulid_restate(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(PG_GETARG_BOOL(0));
}

static bool
is_mark(Expr *clause)
{
	return IsA(clause, FuncExpr) && ((FuncExpr *) clause)->funcid >= FirstNormalObjectId &&
		ulid_function_address(((FuncExpr *) clause)->funcid) == ulid_restate;
}

void
ulid_mark_for_member(PlannerInfo *root, RelOptInfo *rel)
{
	static const UlidFunction mark = {"ulid_restate", ulid_restate, true};
	UlidPlace	member = {.root = root,.rel = rel};
	UlidPlace	parent = {.root = root,.rel = ulid_parent_of(root, rel)};
	ListCell   *cell;

	if (parent.rel == NULL)
		return;

	/* Before 17, the server does this only after the simplifying. */
	root->simple_rel_array[rel->relid] = rel;

	foreach(cell, parent.rel->baserestrictinfo)
	{
		RestrictInfo *condition = lfirst(cell);
		Node	   *clause = (Node *) condition->clause;
		Expr	   *marked;

		if (is_mark(condition->clause) ||
			(parent.rel->rtekind == RTE_RELATION && ulid_restate_clause(&parent, clause) != NIL) ||
			ulid_restate_clause(&member, adjust_appendrel_attrs(root, clause, 1, &root->append_rel_array[rel->relid])) == NIL)
			continue;
		marked = ulid_make_own_call(ulid_schema(), &mark, list_make1(clause));
		if (marked != NULL)
			condition->clause = marked;
	}
}

Node *
ulid_restate_for_member(PlannerInfo *root, FuncExpr *mark)
{
	Node	   *clause = linitial(mark->args);
	Bitmapset  *relids;
	int			relid = -1;

	if (root == NULL || root->append_rel_array == NULL)
		return clause;
	relids = pull_varnos(root, clause);
	while ((relid = bms_next_member(relids, relid)) >= 0 && relid < root->simple_rel_array_size)
	{
		UlidPlace	place = {.root = root,.rel = root->simple_rel_array[relid]};
		List	   *restated;

		if (place.rel != NULL && IS_OTHER_REL(place.rel) && place.rel->rtekind == RTE_RELATION &&
			(restated = ulid_restate_clause(&place, clause)) != NIL)
			return (Node *) make_ands_explicit(restated);
	}
	return clause;
}

/* Once it has all its members.  Pruning at run time reads its conditions again. */
void
ulid_unmark(RelOptInfo *parent)
{
	ListCell   *cell;

	foreach(cell, parent->baserestrictinfo)
	{
		RestrictInfo *condition = lfirst(cell);

		if (is_mark(condition->clause))
			condition->clause = linitial(((FuncExpr *) condition->clause)->args);
	}
}

/* It may move and be applied just where the join condition that implies it may. */
static RestrictInfo *
stand_in(PlannerInfo *root, const RestrictInfo *condition, OpExpr *clause)
{
	RestrictInfo *result = memcpy(palloc(sizeof(RestrictInfo)), condition, sizeof(RestrictInfo));

	result->clause = (Expr *) clause;
	result->left_relids = pull_varnos(root, linitial(clause->args));
	result->right_relids = pull_varnos(root, lsecond(clause->args));
	result->eval_cost.startup = -1;
	return result;
}

void
ulid_add_member_join_paths(PlannerInfo *root, RelOptInfo *rel)
{
	UlidPlace	place = {.root = root,.rel = rel};
	List	   *conditions = rel->joininfo;
	List	   *helpers = NIL;
	ListCell   *cell;

	foreach(cell, IS_OTHER_REL(rel) ? conditions : NIL)
	{
		RestrictInfo *condition = lfirst(cell);
		bool		replaces;
		ListCell   *derived;

		if (!condition->can_join || ulid_helpers_of(&place, conditions, foreach_current_index(cell)) != NIL)
			continue;
		foreach(derived, ulid_derive(&place, (Node *) condition->clause, &replaces))
			helpers = lappend(helpers, stand_in(root, condition, lfirst_node(OpExpr, derived)));
	}
	if (helpers == NIL)
		return;
	rel->joininfo = list_concat(helpers, conditions);
	create_index_paths(root, rel);
	rel->joininfo = conditions;
}
