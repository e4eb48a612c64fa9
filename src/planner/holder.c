/*
 * holder.c
 *	  Keep a relation's times where the server will ask for their statistics.
 *
 * The server calls a hook for the statistics of an expression only if that is a
 * column of one of the relation's indexes.  So the times are kept as the columns
 * of a "holder": an IndexOptInfo that has no key and cannot be scanned.  The rest
 * of the planner code finds a relation's times there too.
 */
#include "postgres.h"

#include "parser/parsetree.h"

#include "planner/planner.h"

typedef struct Holder
{
	IndexOptInfo index;			/* must be first */
	List	   *times;
	List	   *candidates;		/* for the relation's children */
} Holder;

/*
 * A query that needs no column, like count(*), makes the server cost an
 * index-only scan of any index.  It then discards the holder's path, since the
 * holder returns neither rows nor bitmaps.
 */
static void
cost_nothing(PlannerInfo *root, IndexPath *path, double loops, Cost *startup,
			 Cost *total, Selectivity *selectivity, double *correlation,
			 double *pages)
{
	*startup = 0.0;
	*total = 0.0;
	*selectivity = 0.0;
	*correlation = 0.0;
	*pages = 0.0;
}

/* The holder was added last, so the search starts at the end. */
static Holder *
holder_of(const RelOptInfo *rel)
{
	for (int i = list_length(rel->indexlist) - 1; i >= 0; i--)
	{
		IndexOptInfo *index = list_nth(rel->indexlist, i);

		if (ulid_get_estimator(index) == cost_nothing)
			return (Holder *) index;
	}
	return NULL;
}

static void
add_holder(RelOptInfo *rel, List *times, List *candidates)
{
	Holder	   *holder = (Holder *) newNode(sizeof(Holder), T_IndexOptInfo);
	IndexOptInfo *index = &holder->index;
	int			count = list_length(times);
	ListCell   *cell;

	holder->times = times;
	holder->candidates = candidates;

	index->indexoid = ULID_HOLDER_OID;
	index->rel = rel;
	index->hypothetical = true;
	ulid_set_estimator(index, cost_nothing);

	/* A column number of 0 means that the next of indexprs is the column. */
	index->ncolumns = count;
	index->indexkeys = palloc0(count * sizeof(int));
	index->canreturn = palloc0(count * sizeof(bool));
	foreach(cell, times)
	{
		const UlidTime *time = lfirst(cell);

		index->indexprs = lappend(index->indexprs, time->expr);
	}
	rel->indexlist = lappend(rel->indexlist, holder);
}

static List *
times_among(PlannerInfo *root, RelOptInfo *rel, List *candidates)
{
	List	   *times = NIL;
	ListCell   *cell;

	foreach(cell, candidates)
	{
		UlidTime   *time = ulid_read_time(root, rel, lfirst(cell));

		if (time != NULL)
			times = lappend(times, time);
		if (list_length(times) == ULID_MAX_TIMES)
			break;
	}
	return times;
}

/*
 * Returns a relation's candidates.  A parent keeps its own in a holder, even if
 * it has no times, so that the query is searched once and not for each of a
 * thousand partitions.  A UNION ALL, or a table without ids, gets its holder when
 * a child first needs it.
 */
static List *
candidates_of(PlannerInfo *root, RelOptInfo *rel)
{
	RelOptInfo *parent = ulid_parent_of(root, rel);
	Holder	   *holder;
	List	   *of_parent;

	if (parent == NULL)
		return ulid_search_query(root, rel);

	holder = holder_of(parent);
	if (holder != NULL)
		of_parent = holder->candidates;
	else
	{
		of_parent = candidates_of(root, parent);
		add_holder(parent, NIL, of_parent);
	}
	return ulid_inherit_candidates(root, rel, of_parent);
}

/* Finds the times that the query has of a table's ids, for ulid_times_of(). */
void
ulid_find_times(PlannerInfo *root, RelOptInfo *rel)
{
	List	   *candidates = candidates_of(root, rel);
	List	   *times = times_among(root, rel, candidates);

	if (times != NIL || planner_rt_fetch(rel->relid, root)->inh)
		add_holder(rel, times, candidates);
}

/* Returns the relation's UlidTimes, in the order of the holder's columns. */
List *
ulid_times_of(const RelOptInfo *rel)
{
	Holder	   *holder = holder_of(rel);

	if (holder == NULL)
		return NIL;
	return holder->times;
}

/*
 * Takes the holder out of the relation's indexes and returns it, or NULL if
 * there is none.  Other extensions expect each of those to be a real index.
 */
IndexOptInfo *
ulid_hide_holder(RelOptInfo *rel)
{
	Holder	   *holder = holder_of(rel);

	if (holder == NULL)
		return NULL;
	rel->indexlist = list_delete_ptr(rel->indexlist, holder);
	return &holder->index;
}

/* Puts back what ulid_hide_holder() returned. */
void
ulid_restore_holder(RelOptInfo *rel, IndexOptInfo *holder)
{
	if (holder != NULL)
		rel->indexlist = lappend(rel->indexlist, holder);
}
