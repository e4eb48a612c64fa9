/*
 * cast_order.c
 *	  Sort by an id where a query asks for the order of its time.
 *
 * The order of ids is that of their times, with the ties decided.  So the id
 * can stand in for the time wherever nothing else has a say in those ties.
 *
 * min() and max() of the time follow, because the server tries them as
 * ORDER BY ... LIMIT 1.  hook.c says when this runs.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_clause.h"
#include "utils/typcache.h"

#include "planner/time_cast.h"

static Oid
sort_operator(Oid type, bool descending)
{
	TypeCacheEntry *entry = lookup_type_cache(type, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);

	return descending ? entry->gt_opr : entry->lt_opr;
}

/* "next" is the key after this one, if there is any. */
static void
rewrite_key(PlannerInfo *root, Index relid, ListCell *cell, SortGroupClause *next)
{
	List	   *targets = root->parse->targetList;
	SortGroupClause *key = lfirst(cell);
	FuncExpr   *cast = ulid_rewritable_cast(root, get_sortgroupclause_expr(key, targets), relid);
	Node	   *id;
	bool		descending;
	Oid			sortop;
	TargetEntry *junk;

	if (cast == NULL)
		return;
	id = linitial(cast->args);
	descending = key->sortop == sort_operator(cast->funcresulttype, true);
	sortop = sort_operator(exprType(id), descending);
	if (key->sortop != sort_operator(cast->funcresulttype, descending))
		return;
	if (next != NULL &&
		(next->sortop != sortop ||
		 !equal(ulid_column_under(get_sortgroupclause_expr(next, targets), relid), ulid_column_under(id, relid))))
		return;

	junk = makeTargetEntry(copyObject((Expr *) id), (AttrNumber) (list_length(targets) + 1), NULL, true);
	root->processed_tlist = root->parse->targetList = lappend(targets, junk);

	key = copyObject(key);
	key->tleSortGroupRef = assignSortGroupRef(junk, root->processed_tlist);
	key->sortop = sortop;
	key->eqop = lookup_type_cache(exprType(id), TYPECACHE_EQ_OPR)->eq_opr;
	lfirst(cell) = key;
}

void
ulid_rewrite_cast_order(PlannerInfo *root, Index relid)
{
	Query	   *query = root->parse;
	ListCell   *cell;

	/* These care which rows tie, or have no single id for each row. */
	if (query->groupClause != NIL || query->groupingSets != NIL || query->hasAggs ||
		root->hasHavingQual || query->distinctClause != NIL || query->hasWindowFuncs ||
		query->limitOption == LIMIT_OPTION_WITH_TIES)
		return;

	/*
	 * A SELECT has one list under both names, unless another extension split
	 * it.
	 */
	if (query->targetList != root->processed_tlist)
		return;

	foreach(cell, query->sortClause)
	{
		ListCell   *next = lnext(query->sortClause, cell);

		rewrite_key(root, relid, cell, next ? lfirst(next) : NULL);
	}
}
