/*
 * stale_times.c
 *	  Keep a generated column equal to the time of its id when its type changes.
 *
 * ALTER COLUMN TYPE converts the values that a generated column holds, and does
 * not work them out again.  Take this column, and an id of 00:00:00.123:
 *
 *		at timestamptz(0) GENERATED ALWAYS AS (id::timestamptz) STORED
 *
 * It holds 00:00:00, and still does after a change to timestamptz(3).  But its
 * expression no longer rounds, so the planner code now answers a condition on
 * the column from the id, and "at = '00:00:00'" would miss the row.
 *
 * From 17 such values are worked out again, by SET EXPRESSION.  Older servers
 * lack that command, so there the change of type is refused.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/snapmgr.h"

#include "catalog.h"
#include "event_trigger.h"
#include "milliseconds.h"
#include "planner/planner.h"

/* A stored generated column that should equal the time of another column */
typedef struct GeneratedTime
{
	AttrNumber	time_column;
	AttrNumber	id_column;
	bool		is_epoch_ms;	/* a bigint, and not a timestamp */
} GeneratedTime;

/*
 * If the column is generated as the exact time of an id, fill in *time and
 * return true.
 *
 * This must accept each generation expression that the planner code takes for
 * the time of an id.  If it missed one, that column could keep rounded values.
 * It knows the casts by their C functions, so that it also works in a database
 * that has not been updated, where the planner code is off.
 */
static bool
read_generated_time(Oid relid, const char *column, GeneratedTime *time)
{
	AttrNumber	attnum = get_attnum(relid, column);
	Node	   *expression;
	FuncExpr   *call;
	PGFunction	function;
	Var		   *id;

	if (attnum == InvalidAttrNumber)
		return false;
	if (get_attgenerated(relid, attnum) != ATTRIBUTE_GENERATED_STORED)
		return false;

	expression = ulid_column_default(relid, attnum);
	call = (FuncExpr *) ulid_strip_generation(expression);
	if (!IsA(call, FuncExpr))
		return false;

	/* One C function is behind every cast of an id to a timestamp. */
	function = ulid_function_address(call->funcid);
	if (function != ulid_to_timestamptz && function != ulid_epoch_ms)
		return false;

	id = (Var *) ulid_unlabel(linitial(call->args));
	if (!IsA(id, Var))
		return false;

	time->time_column = attnum;
	time->id_column = id->varattno;
	time->is_epoch_ms = (function == ulid_epoch_ms);
	return true;
}

static bool
row_is_stale(TupleTableSlot *row, const GeneratedTime *time)
{
	bool		id_is_null;
	bool		time_is_null;
	Datum		id = slot_getattr(row, time->id_column, &id_is_null);
	Datum		stored = slot_getattr(row, time->time_column, &time_is_null);

	if (id_is_null || time_is_null)
		return id_is_null != time_is_null;
	if (time->is_epoch_ms)
		return DatumGetInt64(stored) != ulid_get_ms(DatumGetUlidP(id));
	return DatumGetInt64(stored) != ulid_get_time(DatumGetUlidP(id));
}

/*
 * A query could miss rows that a policy hides, so this scans the table itself.
 * It takes a new snapshot, as the server does to check a new constraint, since
 * rows may have been committed while the statement waited for its lock.
 */
static bool
has_stale_row(Oid relid, const GeneratedTime *time)
{
	Relation	rel = table_open(relid, NoLock);
	Snapshot	snapshot = RegisterSnapshot(GetLatestSnapshot());
	TupleTableSlot *row = table_slot_create(rel, NULL);
	TableScanDesc scan;
	bool		found = false;

	/* The arguments of table_beginscan() differ between versions. */
	scan = table_beginscan_strat(rel, snapshot, 0, NULL, true, true);
	while (!found && table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		CHECK_FOR_INTERRUPTS();
		found = row_is_stale(row, time);
	}

	table_endscan(scan);
	ExecDropSingleTupleTableSlot(row);
	UnregisterSnapshot(snapshot);
	table_close(rel, NoLock);
	return found;
}

/* Those of the tables in which the column needs to be worked out again */
static List *
find_stale_tables(List *tables, const char *column)
{
	List	   *stale = NIL;
	ListCell   *cell;

	foreach(cell, tables)
	{
		Oid			relid = lfirst_oid(cell);
		GeneratedTime time;

		/* Partitioned and foreign tables store no rows. */
		if (get_rel_relkind(relid) != RELKIND_RELATION)
			continue;

		if (read_generated_time(relid, column, &time) &&
			has_stale_row(relid, &time))
			stale = lappend_oid(stale, relid);
	}
	return stale;
}

/* The column's generation expression as SQL, or "" if it has none */
static char *
expression_of(Oid relid, const char *column)
{
	AttrNumber	attnum = get_attnum(relid, column);
	List	   *context;

	if (attnum == InvalidAttrNumber || !get_attgenerated(relid, attnum))
		return "";

	context = deparse_context_for(get_rel_name(relid), relid);
	return deparse_expression(ulid_column_default(relid, attnum), context,
							  false, false);
}

/* From 16, a partition or a child can have an expression of its own. */
static bool
all_have_one_expression(List *tables, const char *column)
{
	const char *first = expression_of(linitial_oid(tables), column);
	ListCell   *cell;

	for_each_from(cell, tables, 1)
	{
		if (strcmp(expression_of(lfirst_oid(cell), column), first) != 0)
			return false;
	}
	return true;
}

/*
 * Setting the expression that a column has already makes the server rewrite the
 * table and rebuild what depends on the column.  That statement fires the event
 * trigger again, but changes no type, so it leads no further.
 */
static void
regenerate(Oid relid, const char *column, bool with_descendants)
{
	ulid_run(psprintf("ALTER TABLE %s%s ALTER %s SET EXPRESSION AS (%s)",
					  with_descendants ? "" : "ONLY ",
					  ulid_quoted_name(relid),
					  quote_identifier(column),
					  expression_of(relid, column)));
}

/*
 * The tables are the one whose column has changed its type, and then all of its
 * descendants.  On return, none of them holds a stale time in that column.
 */
void
ulid_mend_stale_times(List *tables, const char *column)
{
	List	   *stale = find_stale_tables(tables, column);
	int			settings;
	ListCell   *cell;

	if (stale == NIL)
		return;

	if (PG_VERSION_NUM < 170000)
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("cannot change the type of generated column \"%s\" of table %s",
						column, ulid_quoted_name(linitial_oid(stale))),
				 errdetail("It would keep values that are not the times of its ids, "
						   "and queries on it would miss rows."),
				 errhint("Drop the column and add it again, which works the values out afresh.")));

	/*
	 * The server can rebuild a partitioned index only from the top, so one
	 * statement for the whole tree is best.  But that gives every table the
	 * top one's expression.  Where they differ, the stale tables are taken
	 * singly, and the server says so if an index has to be dropped first.
	 */
	settings = ulid_restrict_search_path();
	if (all_have_one_expression(tables, column))
		regenerate(linitial_oid(tables), column, true);
	else
	{
		foreach(cell, stale)
			regenerate(lfirst_oid(cell), column, false);
	}
	AtEOXact_GUC(false, settings);
}
