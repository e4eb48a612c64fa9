/*
 * describe.c
 *	  Describe an index on an id as one on the id's times too.
 *
 * Ids sort by their time first.  So an index on (a, id, x) is also one on
 * (a, time, id, x), and on (a, id, x, time).  The first description can give rows
 * in the order of the time, and the second in that of the id.  Both can be
 * searched for the time.
 */
#include "postgres.h"

#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "planner/planner.h"

/* Returns a new array of the elements at these positions, which may repeat. */
void *
ulid_pick_elements(const void *array, size_t size, const int *positions, int count)
{
	char	   *result = palloc(count * size);

	for (int i = 0; i < count; i++)
		memcpy(result + i * size, (const char *) array + positions[i] * size, size);
	return result;
}

/* Can this key column of an index be searched for a range of ids? */
static bool
serves_ranges(const IndexOptInfo *index, int column)
{
	Oid			family = index->opfamily[column];
	bool		is_uuid = index->opcintype[column] == UUIDOID;

	/* A btree with an operator class of the user's could have any order. */
	if (index->relam == BTREE_AM_OID && is_uuid)
		return family == ulid_objects.uuid_order;
	if (index->relam == BTREE_AM_OID)
		return family == ulid_objects.ulid_order;

	if (is_uuid)
		return op_in_opfamily(ulid_objects.with_uuid[BTLessStrategyNumber], family);
	return op_in_opfamily(ulid_objects.with_boundary[BTLessStrategyNumber], family);
}

/* Returns the key column that can be searched for a time's id, or -1. */
static int
column_of(const IndexOptInfo *index, const UlidTime *time)
{
	for (int i = 0; i < index->nkeycolumns; i++)
	{
		TargetEntry *entry = list_nth(index->indextlist, i);
		Var		   *key = (Var *) ulid_unlabel(entry->expr);

		if (IsA(key, Var) && key->varattno == time->id->varattno &&
			serves_ranges(index, i))
			return i;
	}
	return -1;
}

/* Appends a column to a description: a real one, or a time that it serves. */
static void
add_column(UlidDescribed *described, int real_column, UlidTime *time)
{
	IndexOptInfo *index = &described->index;
	int			column = index->ncolumns++;
	TargetEntry *entry;
	Expr	   *key;
	bool		is_expression;

	Assert(column < INDEX_MAX_KEYS);
	if (time != NULL)
	{
		key = time->expr;
		is_expression = !IsA(key, Var);
	}
	else
	{
		key = list_nth_node(TargetEntry, described->real->indextlist, real_column)->expr;
		is_expression = described->real->indexkeys[real_column] == 0;
	}

	described->real_column[column] = real_column;
	described->time[column] = time;
	entry = makeTargetEntry(key, (AttrNumber) (column + 1), NULL, false);
	index->indextlist = lappend(index->indextlist, entry);
	if (is_expression)
		index->indexprs = lappend(index->indexprs, key);
}

/*
 * Lays out a description's columns.  The leading time, if there is one, goes
 * just before its id.  The other times follow the last key, and the columns of an
 * INCLUDE list follow them.
 */
static void
add_columns(UlidDescribed *described, UlidTime *leading)
{
	const IndexOptInfo *real = described->real;
	IndexOptInfo *index = &described->index;
	ListCell   *cell;

	index->ncolumns = 0;
	index->indexprs = NIL;
	index->indextlist = NIL;

	for (int i = 0; i < real->nkeycolumns; i++)
	{
		if (leading != NULL && column_of(real, leading) == i)
			add_column(described, i, leading);
		add_column(described, i, NULL);
	}
	foreach(cell, described->times)
	{
		UlidTime   *time = lfirst(cell);

		if (time != leading)
			add_column(described, column_of(real, time), time);
	}
	index->nkeycolumns = index->ncolumns;

	for (int i = real->nkeycolumns; i < real->ncolumns; i++)
		add_column(described, i, NULL);
}

/* Gives each column of a description the properties of its real column. */
static void
copy_column_properties(UlidDescribed *described)
{
	const IndexOptInfo *real = described->real;
	const int  *from = described->real_column;
	IndexOptInfo *index = &described->index;
	int			ncolumns = index->ncolumns;
	int			nkeys = index->nkeycolumns;

	index->indexkeys = ulid_pick_elements(real->indexkeys, sizeof(int), from, ncolumns);
	index->canreturn = ulid_pick_elements(real->canreturn, sizeof(bool), from, ncolumns);
	index->indexcollations = ulid_pick_elements(real->indexcollations, sizeof(Oid), from, nkeys);
	index->opcintype = ulid_pick_elements(real->opcintype, sizeof(Oid), from, nkeys);
	index->opfamily = ulid_pick_elements(real->opfamily, sizeof(Oid), from, nkeys);

	/* Only an index that has an order has these. */
	if (real->sortopfamily != NULL)
	{
		index->sortopfamily = ulid_pick_elements(real->sortopfamily, sizeof(Oid), from, nkeys);
		index->reverse_sort = ulid_pick_elements(real->reverse_sort, sizeof(bool), from, nkeys);
		index->nulls_first = ulid_pick_elements(real->nulls_first, sizeof(bool), from, nkeys);
	}
}

/* Changes the properties that a column for a time does not share with its id. */
static void
set_time_properties(IndexOptInfo *index, int column, const UlidTime *time)
{
	/* scan.c works out a time only from a btree that has the id itself. */
	if (index->relam != BTREE_AM_OID || index->indexkeys[column] == 0)
		index->canreturn[column] = false;

	if (IsA(time->expr, Var))
		index->indexkeys[column] = time->stored;
	else
		index->indexkeys[column] = 0;

	index->opcintype[column] = time->type;
	index->opfamily[column] = ulid_order_of(time->type);
	if (index->sortopfamily != NULL)
		index->sortopfamily[column] = index->opfamily[column];
}

/* Makes one description.  The arguments are as for ulid_describe_index(). */
static IndexOptInfo *
describe(IndexOptInfo *real, List *times, List *restrictions, UlidTime *leading)
{
	UlidDescribed *described = palloc(sizeof(UlidDescribed));
	IndexOptInfo *index = &described->index;

	*index = *real;
	described->real = real;
	described->real_indexes = real->rel->indexlist;
	described->times = times;

	/*
	 * The server must not read the real index or its statistics by these
	 * column numbers, nor take a time to be unique.
	 */
	index->indexoid = ULID_DESCRIBED_OID;
	index->hypothetical = true;
	index->unique = false;

	ulid_set_estimator(index, ulid_translate_and_cost);
	index->indrestrictinfo = restrictions;

	add_columns(described, leading);
	copy_column_properties(described);
	for (int i = 0; i < index->nkeycolumns; i++)
	{
		if (described->time[i] != NULL)
			set_time_properties(index, i, described->time[i]);
	}
	return index;
}

/* Returns the times whose ids the index has, as many as it has room for. */
List *
ulid_times_served(const IndexOptInfo *real, List *times)
{
	List	   *served = NIL;
	ListCell   *cell;

	foreach(cell, times)
	{
		if (real->ncolumns + list_length(served) == INDEX_MAX_KEYS)
			break;
		if (column_of(real, lfirst(cell)) >= 0)
			served = lappend(served, lfirst(cell));
	}
	return served;
}

/*
 * Could the query use rows in the order of this expression?  The server has made
 * an equivalence class for everything that it might sort, group or merge by.
 */
static bool
has_use_for_order(PlannerInfo *root, RelOptInfo *rel, Expr *expr, Oid type)
{
	Oid			less_than;

	if (bms_is_empty(rel->eclass_indexes))
		return false;
	less_than = lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr;
	return build_expression_pathkey(root, expr, less_than, rel->relids, false) != NIL;
}

/* Describes a btree once for each order that the query has a use for. */
static List *
describe_orders(PlannerInfo *root, IndexOptInfo *real, List *times, List *restrictions)
{
	List	   *descriptions = NIL;
	bool		by_id = false;
	ListCell   *cell;

	foreach(cell, times)
	{
		UlidTime   *time = lfirst(cell);

		if (has_use_for_order(root, real->rel, (Expr *) time->id, time->id_type))
			by_id = true;

		/*
		 * Days are not always in the order of their ids.  Where the clocks go
		 * back past midnight, a later id has an earlier day.
		 */
		if (time->type == DATEOID)
			continue;
		if (has_use_for_order(root, real->rel, time->expr, time->type))
			descriptions = lappend(descriptions, describe(real, times, restrictions, time));
	}

	if (by_id || descriptions == NIL)
		descriptions = lappend(descriptions, describe(real, times, restrictions, NULL));
	return descriptions;
}

/*
 * Makes the server use a copy of an index for bitmaps alone.
 *
 * From 18 the server turns "time = a OR time = b" into a list, if any index that
 * makes bitmaps could search for that.  An index on an id can only search for each
 * arm.  "may_make_list" means that the query has an OR, and the copy then claims
 * that it cannot search for a list.
 */
void
ulid_keep_to_bitmaps(IndexOptInfo *index, bool may_make_list)
{
	index->amhasgettuple = false;
	index->amcanparallel = false;
	if (may_make_list)
		index->amsearcharray = false;
}

/*
 * Returns the descriptions of a real index, for times that it serves.  The server
 * is to search them for "restrictions", which never reach a plan's filter.
 *
 * With "may_make_list", a btree's bitmaps get a description of their own.  The others
 * can still be searched for a list, as a list on another column needs.
 */
List *
ulid_describe_index(PlannerInfo *root, IndexOptInfo *real, List *times,
					List *restrictions, bool may_make_list)
{
	List	   *descriptions;
	IndexOptInfo *for_bitmaps;
	ListCell   *cell;

	Assert(times != NIL);
	if (real->relam != BTREE_AM_OID)
		return list_make1(describe(real, times, restrictions, NULL));

	descriptions = describe_orders(root, real, times, restrictions);
	if (!may_make_list)
		return descriptions;

	foreach(cell, descriptions)
		lfirst_node(IndexOptInfo, cell)->amhasgetbitmap = false;

	for_bitmaps = describe(real, times, restrictions, NULL);
	ulid_keep_to_bitmaps(for_bitmaps, true);
	return lappend(descriptions, for_bitmaps);
}
