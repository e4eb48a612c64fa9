/*
 * restate.c
 *	  Go through a query's conditions, and restate those on a relation's times.
 *
 * Only the ANDs and ORs at the top of a condition are searched, since no index
 * could serve anything below them.  What is added goes just before the
 * condition that it comes from, which helpers.c and the estimates rely on.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"

#include "planner/conditions/conditions.h"

/* Beside a range, the server's proofs about an OR take the square of its arms. */
#define MAX_ARMS_FOR_HULL 100

/* A partition key or a CHECK on the time can only rule a table out by the time. */
static bool
needs_originals(const UlidPlace *place)
{
	UlidTable	table = ulid_table(planner_rt_fetch(place->rel->relid, place->root)->relid);

	return table.divided_by_time || (table.checks_time && IS_OTHER_REL(place->rel));
}

/* The list itself if nothing changes, which is so for nearly every list */
static List *
restate_list(const UlidPlace *place, List *clauses)
{
	List	   *result = NIL;
	ListCell   *cell;

	foreach(cell, clauses)
	{
		List	   *replacement = ulid_restate_clause(place, lfirst(cell));

		if (replacement != NIL && result == NIL)
			result = list_concat(list_truncate(list_copy(clauses), foreach_current_index(cell)), replacement);
		else if (replacement != NIL)
			result = list_concat(result, replacement);
		else if (result != NIL)
			result = lappend(result, lfirst(cell));
	}
	return result != NIL ? result : clauses;
}

static List *
restate_or(const UlidPlace *place, BoolExpr *or)
{
	UlidPlace	inside = *place;
	List	   *arms = NIL;
	bool		changed = false;
	ListCell   *cell;

	check_stack_depth();
	inside.in_or = true;
	foreach(cell, or->args)
	{
		List	   *arm = make_ands_implicit(lfirst(cell));
		List	   *restated = restate_list(&inside, arm);

		changed |= restated != arm;
		arms = lappend(arms, restated != arm ? make_ands_explicit(restated) : lfirst(cell));
	}
	if (!changed)
		return NIL;
	or = (BoolExpr *) make_orclause(arms);
	return lappend(place->in_or || list_length(arms) > MAX_ARMS_FOR_HULL ? NIL : ulid_hull(place, or), or);
}

/* The AND list that is to stand for a clause, or NIL to leave it alone */
List *
ulid_restate_clause(const UlidPlace *place, Node *clause)
{
	Expr	   *for_uuid;
	List	   *derived;
	bool		replaces;

	if (is_orclause(clause))
		return restate_or(place, (BoolExpr *) clause);
	if ((for_uuid = ulid_uuid_twin(place, clause)) != NULL)
		return list_make2(clause, for_uuid);
	if ((for_uuid = ulid_uuid_equality_for_pruning(place, clause)) != NULL)
		return list_make1(for_uuid);

	derived = ulid_derive(place, clause, &replaces);
	return derived == NIL || (replaces && !needs_originals(place)) ? derived : lappend(derived, clause);
}

static void
restate_join_tree(UlidPlace place, Node *node)
{
	ListCell   *cell;

	check_stack_depth();
	if (IsA(node, FromExpr))
	{
		FromExpr   *from = (FromExpr *) node;

		foreach(cell, from->fromlist)
			restate_join_tree(place, lfirst(cell));
		from->quals = (Node *) restate_list(&place, (List *) from->quals);
	}
	else if (IsA(node, JoinExpr))
	{
		JoinExpr   *join = (JoinExpr *) node;

		restate_join_tree(place, join->larg);
		restate_join_tree(place, join->rarg);

		/* A full join can use no index, and is fussy about its conditions. */
		place.in_semijoin = join->jointype == JOIN_SEMI;
		if (join->jointype != JOIN_FULL)
			join->quals = (Node *) restate_list(&place, (List *) join->quals);
	}
}

void
ulid_restate_conditions(PlannerInfo *root, RelOptInfo *rel)
{
	UlidPlace	place = {.root = root,.rel = rel};
	ListCell   *cell;

	if (rel->reloptkind == RELOPT_BASEREL)
		restate_join_tree(place, (Node *) root->parse->jointree);
	else
		ulid_mark_for_member(root, rel);
	foreach(cell, planner_rt_fetch(rel->relid, root)->securityQuals)
		lfirst(cell) = restate_list(&place, lfirst(cell));

	/* So that they can still be proved from the query's */
	foreach(cell, rel->indexlist)
		lfirst_node(IndexOptInfo, cell)->indpred = restate_list(&place, lfirst_node(IndexOptInfo, cell)->indpred);
}
