/*
 * sort_clause.c
 *	  Sort by an id where a query asks for the order of its time.
 *
 * The order of ids is that of their times, with the ties decided.  So the id
 * can stand in for the time wherever nothing else has a say in those ties.
 *
 * paths.c serves every order, but only this lets partitions be read one after
 * the other and a foreign server use its key.  It also returns the rows of one
 * millisecond in the order of their ids, whatever the plan.
 */
#include "postgres.h"

#include "catalog/pg_am.h"
#include "catalog/pg_class.h"
#include "catalog/pg_index.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_clause.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "planner/order/order.h"

/* For each btree, the columns that a query must pin down to get an order from it */
typedef struct Needs
{
	List	   *for_time;
	List	   *for_id;
} Needs;

static void
read_index(PlannerInfo *root, RelOptInfo *rel, const UlidTime *time, HeapTuple row, Needs *needs)
{
	Form_pg_index index = (Form_pg_index) GETSTRUCT(row);
	List	   *expressions = (List *) ulid_catalog_tree(row, Anum_pg_index_indexprs);
	Bitmapset  *columns = NULL;
	int			next = 0;

	if (!index->indisvalid || ULID_FORM(pg_class, RELOID, index->indexrelid)->relam != BTREE_AM_OID)
		return;
	ChangeVarNodes((Node *) expressions, 1, (int) rel->relid, 0);
	pull_varattnos(ulid_catalog_tree(row, Anum_pg_index_indpred), 1, &columns);

	for (int i = 0; i < index->indnkeyatts; i++)
	{
		AttrNumber	attnum = index->indkey.values[i];
		Node	   *key = attnum == InvalidAttrNumber ? list_nth(expressions, next++) :
		(Node *) makeVar((int) rel->relid, attnum, get_atttype(index->indrelid, attnum), -1, InvalidOid, 0);
		UlidTime	own;

		if (attnum == time->id->varattno)
		{
			needs->for_id = lappend(needs->for_id, columns);
			return;
		}
		if (ulid_time_of(root, rel, key, &own) && own.type == time->type && own.id->varattno == time->id->varattno)
		{
			needs->for_time = lappend(needs->for_time, columns);
			return;
		}
		pull_varattnos(key, rel->relid, &columns);
	}
}

/* Might an index on the time serve this order where none on the id can? */
static bool
time_index_is_needed(PlannerInfo *root, RelOptInfo *rel, const UlidTime *time)
{
	RangeTblEntry *table = planner_rt_fetch(rel->relid, root);
	Query	   *query = root->parse;
	Bitmapset  *mentioned = NULL;
	Needs		needs = {0};
	ListCell   *cell;

	/* Not every server's planner lists a partitioned table's indexes. */
	foreach(cell, ulid_rows_of(IndexRelationId, IndexIndrelidIndexId, Anum_pg_index_indrelid, table->relid))
		read_index(root, rel, time, lfirst(cell), &needs);
	pull_varattnos((Node *) list_make3(query->jointree, table->securityQuals,
									   get_sortgrouplist_exprs(query->sortClause, query->targetList)),
				   rel->relid, &mentioned);

	foreach(cell, needs.for_time)
	{
		bool		matched = false;
		ListCell   *other;

		foreach(other, needs.for_id)
			matched |= bms_equal(lfirst(cell), lfirst(other));
		if (!matched && bms_is_subset(lfirst(cell), mentioned))
			return true;
	}
	return needs.for_id == NIL;
}

static bool
is_built_on(PlannerInfo *root, RelOptInfo *rel, const UlidTime *time)
{
	UlidTable	table = ulid_table(planner_rt_fetch(rel->relid, root)->relid);

	/* Partitions by time are read in order only for a sort on the time. */
	for (int i = 0; table.divided_by_time && rel->part_scheme != NULL && i < rel->part_scheme->partnatts; i++)
	{
		if (list_member(rel->partexprs[i], time->expr))
			return true;
	}
	return table.indexes_time && time_index_is_needed(root, rel, time);
}

static Oid
sort_operator(Oid type, bool descending)
{
	TypeCacheEntry *entry = lookup_type_cache(type, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);

	return descending ? entry->gt_opr : entry->lt_opr;
}

/* "next" is the key after this one, if there is any. */
static void
rewrite_key(PlannerInfo *root, RelOptInfo *rel, ListCell *cell, SortGroupClause *next)
{
	List	   *targets = root->parse->targetList;
	SortGroupClause *key = lfirst(cell);
	UlidTime	time;
	Oid			id_type;
	bool		descending;
	Oid			sortop;
	TargetEntry *junk;

	if (!ulid_time_of(root, rel, get_sortgroupclause_expr(key, targets), &time))
		return;
	id_type = getBaseType(time.id->vartype);
	descending = key->sortop == sort_operator(time.type, true);
	sortop = sort_operator(id_type, descending);
	if (key->sortop != sort_operator(time.type, descending) || is_built_on(root, rel, &time))
		return;
	if (next != NULL &&
		(next->sortop != sortop || !equal(ulid_column_under(get_sortgroupclause_expr(next, targets), rel->relid), time.id)))
		return;

	junk = makeTargetEntry(ulid_relabel((Node *) time.id, id_type), (AttrNumber) (list_length(targets) + 1), NULL, true);
	root->processed_tlist = root->parse->targetList = lappend(targets, junk);

	key = copyObject(key);
	key->tleSortGroupRef = assignSortGroupRef(junk, root->processed_tlist);
	key->sortop = sortop;
	key->eqop = lookup_type_cache(id_type, TYPECACHE_EQ_OPR)->eq_opr;
	lfirst(cell) = key;
}

void
ulid_sort_by_id(PlannerInfo *root, RelOptInfo *rel)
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

		rewrite_key(root, rel, cell, next ? lfirst(next) : NULL);
	}
}
