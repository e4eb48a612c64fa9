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
 * lack that command, so there the change of type is refused.  So is one of a table
 * whose partitions or children have other expressions than it has.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/snapmgr.h"

#include "catalog.h"
#include "event_trigger.h"
#include "milliseconds.h"
#include "planner/planner.h"

/*
 * If the planner code takes the column for the time of an id, fill in *time and
 * return true.
 */
static bool
read_generated_time(Oid relid, const char *column, UlidStored *time)
{
	Var		   *id;

	time->attnum = get_attnum(relid, column);
	if (time->attnum == InvalidAttrNumber)
		return false;
	if (get_attgenerated(relid, time->attnum) != ATTRIBUTE_GENERATED_STORED)
		return false;

	id = ulid_read_generation(ulid_column_default(relid, time->attnum), &time->type);
	if (id == NULL)
		return false;
	time->id = id->varattno;
	return true;
}

static bool
row_is_stale(TupleTableSlot *row, const UlidStored *time)
{
	bool		id_is_null;
	bool		time_is_null;
	Datum		id = slot_getattr(row, time->id, &id_is_null);
	Datum		stored = slot_getattr(row, time->attnum, &time_is_null);

	if (id_is_null || time_is_null)
		return id_is_null != time_is_null;
	if (time->type == INT8OID)
		return DatumGetInt64(stored) != ulid_get_ms(DatumGetUlidP(id));
	return DatumGetInt64(stored) != ulid_get_time(DatumGetUlidP(id));
}

/*
 * A query could miss rows that a policy hides, so this scans the table itself.
 * It takes a new snapshot, as the server does to check a new constraint, since
 * rows may have been committed while the statement waited for its lock.
 */
static bool
has_stale_row(Oid relid, const UlidStored *time)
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

/* Return a table in which the column must be worked out again, or InvalidOid. */
static Oid
find_stale_table(List *tables, const char *column)
{
	ListCell   *cell;

	foreach(cell, tables)
	{
		Oid			relid = lfirst_oid(cell);
		UlidStored	time;

		/* Partitioned and foreign tables store no rows. */
		if (get_rel_relkind(relid) != RELKIND_RELATION)
			continue;

		if (read_generated_time(relid, column, &time) &&
			has_stale_row(relid, &time))
			return relid;
	}
	return InvalidOid;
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
 * Can one statement work the column out again in all these tables?
 *
 * SET EXPRESSION gives every table of the tree the top one's expression.  With
 * ONLY it would not, but it would then drop a partition's inherited constraints
 * on the column, and fail on a partitioned index.
 */
static bool
can_mend(List *tables, const char *column)
{
	return PG_VERSION_NUM >= 170000 && all_have_one_expression(tables, column);
}

static void
refuse_change(Oid relid, const char *column)
{
	ereport(ERROR,
			(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			 errmsg("cannot change the type of generated column \"%s\" of table %s",
					column, ulid_quoted_name(relid)),
			 errdetail("It would keep values that are not the times of its ids, "
					   "and queries on it would miss rows."),
			 errhint("Drop the column and add it again, which works the values out afresh.")));
}

/*
 * The tables are the one whose columns have changed their types, and then all of
 * its descendants.  On return, none of them holds a stale time in those columns.
 *
 * Setting the expression that a column has already makes the server rewrite the
 * table and rebuild what depends on the column.  One statement sets them all,
 * since a constraint may compare two.  It fires the event trigger again, but
 * changes no type, so it leads no further.  It is printed and run under the
 * caller's own search_path, which the table's checks and other triggers may need.
 */
void
ulid_mend_stale_times(List *tables, List *columns)
{
	Oid			top = linitial_oid(tables);
	StringInfoData commands;
	ListCell   *cell;

	/* Until the database is updated, no plan relies on a generated time. */
	if (!ulid_objects_exist())
		return;

	initStringInfo(&commands);
	foreach(cell, columns)
	{
		const char *column = lfirst(cell);
		Oid			stale = find_stale_table(tables, column);

		if (!OidIsValid(stale))
			continue;
		if (!can_mend(tables, column))
			refuse_change(stale, column);

		if (commands.len > 0)
			appendStringInfoString(&commands, ", ");
		appendStringInfo(&commands, "ALTER %s SET EXPRESSION AS (%s)",
						 quote_identifier(column), expression_of(top, column));
	}

	if (commands.len > 0)
		ulid_run(psprintf("ALTER TABLE %s %s", ulid_quoted_name(top), commands.data));
}
