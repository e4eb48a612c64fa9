/*
 * time_indexes.c
 *	  Let an index on the time itself serve conditions that have been restated.
 *
 * The server makes its index paths once more, with the bounds on the id turned
 * back into conditions on the time.  Cost then chooses among them all.
 *
 * It would take a search of the id and one of its time for independent, and
 * combine their bitmaps for no gain.  So it never sees both kinds of index at once.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"

#include "planner/conditions/conditions.h"
#include "planner/estimates/estimates.h"

typedef struct Offer
{
	UlidPlace	place;
	UlidTime	time;			/* that the index has */
} Offer;

/* The clause itself if nothing in it is a bound on the time's id */
static Expr *
as_time(const Offer *offer, Expr *clause)
{
	UlidBound	bound;

	if (ulid_read_bound((Node *) clause, &bound))
	{
		Var		   *id = ulid_column_under(bound.column, offer->place.rel->relid);
		Expr	   *result = id && id->varattno == offer->time.id->varattno ? ulid_bound_as_time(&bound, &offer->time) : NULL;

		return result ? result : clause;
	}
	if (is_andclause(clause) || is_orclause(clause))
	{
		List	   *args = NIL;
		ListCell   *cell;

		foreach(cell, ((BoolExpr *) clause)->args)
			args = lappend(args, as_time(offer, lfirst(cell)));
		return makeBoolExpr(((BoolExpr *) clause)->boolop, args, -1);
	}
	return clause;
}

static List *
offered(const Offer *offer, List *conditions)
{
	PlannerInfo *root = offer->place.root;
	List	   *result = NIL;

	for (int i = 0; i < list_length(conditions); i++)
	{
		RestrictInfo *condition = list_nth(conditions, i);
		Expr	   *clause = as_time(offer, condition->clause);

		/* An original that has helpers needs its own estimate back. */
		if (clause == condition->clause && condition->norm_selec < 1.0)
		{
			result = lappend(result, condition);
			continue;
		}
		result = lappend(result, ulid_make_restrictinfo(root, clause, condition->pseudoconstant, condition->security_level));

		/* The id has statistics even if the index is yet to be analysed. */
		if (clause != condition->clause && is_opclause(clause))
		{
			llast_node(RestrictInfo, result)->norm_selec = ulid_estimate_alone(root, (OpExpr *) condition->clause);
			i += ulid_is_twinned(&offer->place, conditions, i);
		}
	}
	return result;
}

static bool
find_time(Node *node, void *context)
{
	Offer	   *offer = context;

	if (node == NULL)
		return false;
	return ((IsA(node, Var) || IsA(node, FuncExpr)) && ulid_time_of(offer->place.root, offer->place.rel, node, &offer->time)) ||
		expression_tree_walker(node, find_time, offer);
}

static bool
has_key(const IndexOptInfo *index, const Var *column)
{
	for (int i = 0; i < index->nkeycolumns; i++)
	{
		if (index->indexkeys[i] == column->varattno)
			return true;
	}
	return false;
}

static void
create_paths_with(PlannerInfo *root, RelOptInfo *rel, List *indexes, List *conditions)
{
	List	   *own_indexes = rel->indexlist;
	List	   *own_conditions = rel->baserestrictinfo;

	rel->indexlist = indexes;
	rel->baserestrictinfo = conditions;
	create_index_paths(root, rel);
	rel->indexlist = own_indexes;
	rel->baserestrictinfo = own_conditions;
}

static void
offer_to(const Offer *offer, const IndexOptInfo *index)
{
	RelOptInfo *rel = offer->place.rel;
	IndexOptInfo *copy = memcpy(palloc(sizeof(IndexOptInfo)), index, sizeof(IndexOptInfo));
	List	   *indexes = list_make1(copy);
	ListCell   *cell;

	/* A scan of the copy tests these conditions in place of the relation's. */
	copy->indrestrictinfo = offered(offer, index->indrestrictinfo);
	foreach(cell, rel->indexlist)
	{
		if (lfirst(cell) != index && !has_key(lfirst(cell), offer->time.id))
			indexes = lappend(indexes, lfirst(cell));
	}
	create_paths_with(offer->place.root, rel, indexes, offered(offer, rel->baserestrictinfo));
}

/* A join keeps both forms of a condition, so the server has seen both already. */
static void
redo_joins(PlannerInfo *root, RelOptInfo *rel, List *other_indexes)
{
	bool		has_bound = false;
	UlidBound	bound;
	ListCell   *cell;

	foreach(cell, rel->joininfo)
		has_bound |= ulid_read_bound(lfirst(cell), &bound);
	if (!has_bound)
		return;
	foreach(cell, rel->pathlist)
	{
		BitmapHeapPath *path = lfirst(cell);

		if (IsA(path, BitmapHeapPath) && path->path.param_info != NULL && IsA(path->bitmapqual, BitmapAndPath))
			rel->pathlist = foreach_delete_current(rel->pathlist, cell);
	}
	create_paths_with(root, rel, other_indexes, rel->baserestrictinfo);
}

void
ulid_add_time_index_paths(PlannerInfo *root, RelOptInfo *rel)
{
	Offer		offer = {.place = {.root = root,.rel = rel}};
	List	   *on_time = NIL;
	bool		has_stored = ulid_columns(planner_rt_fetch(rel->relid, root)->relid).has_stored;
	ListCell   *cell;

	foreach(cell, rel->indexlist)
	{
		IndexOptInfo *index = lfirst(cell);

		if ((has_stored || index->indexprs != NIL) && find_time((Node *) index->indextlist, &offer))
			on_time = lappend(on_time, index);
	}
	if (on_time != NIL)
		redo_joins(root, rel, list_difference_ptr(rel->indexlist, on_time));
	foreach(cell, on_time)
	{
		find_time((Node *) lfirst_node(IndexOptInfo, cell)->indextlist, &offer);
		offer_to(&offer, lfirst(cell));
	}
}
