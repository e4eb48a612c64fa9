/*
 * rows.c
 *	  Check that every row comes through a conversion as it is.
 *
 * The casts would stop at a value that is no id, but they would quietly change
 * the case of one, or accept a random UUID.  So once the script holds its
 * locks, and before it changes anything, it repeats the call that wrote it.
 * That call finds the tables locked, and checks their rows here.  The scan is
 * our own and not a query, so that no policy hides a row from it.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/tableam.h"
#include "catalog/pg_publication.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/lock.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "convert/convert.h"

/* A column of the table that is being scanned */
typedef struct CheckedColumn
{
	Oid			relid;
	AttrNumber	attnum;
	const char *name;
	Oid			value_type;
	bool		is_array;
	bool		is_published;
	UlidColumnKey original;		/* the parent's column, for a partition's */
	bool		has_target_case;	/* was an id in the target's case seen? */
} CheckedColumn;

typedef struct RowCheck
{
	const UlidTarget *target;
	MemoryContext context;		/* lasts for the whole check */
	List	   *columns;		/* each CheckedColumn so far, of any table */

	/*
	 * This is the first id that was found in the other case.  The right
	 * advice depends on whether its column also has ids in the target's case,
	 * perhaps in another partition.  So its error waits for the end.
	 */
	CheckedColumn *other_case_column;
	char	   *other_case_value;
} RowCheck;

/* Does a policy apply to the user, on this table or on one above it? */
static bool
is_under_row_security(Oid relid)
{
	List	   *parents = ulid_parents(relid);
	ListCell   *cell;

	if (check_enable_rls(relid, InvalidOid, true) == RLS_ENABLED)
		return true;

	foreach(cell, parents)
	{
		if (is_under_row_security(lfirst_oid(cell)))
			return true;
	}
	return false;
}

/* Adds an example to an error, unless a query might have hidden that row. */
static int
errdetail_example(const CheckedColumn *column, const char *example)
{
	Oid			relid = column->relid;

	if (is_under_row_security(relid) ||
		pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
		return errdetail("The value is not shown, because you may not read every row.");
	return errdetail("One such value is \"%s\".", example);
}

/* Raises the error for a column that has such a value as "fault" describes. */
static void
refuse(const CheckedColumn *column, int sqlstate, const char *fault,
	   const char *example, const char *hint)
{
	ereport(ERROR,
			(errcode(sqlstate),
			 errmsg("column \"%s\" of table %s has %s",
					column->name, ulid_quoted_name(column->relid), fault),
			 errdetail_example(column, example),
			 errhint("%s", hint)));
}

static void
refuse_published(const CheckedColumn *column)
{
	ereport(ERROR,
			(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			 errmsg("cannot convert column \"%s\" of published table %s",
					column->name, ulid_quoted_name(column->relid)),
			 errdetail("A subscriber would receive its values in other text, and would stop or skip updates."),
			 errhint("Take the table out of its publications, convert both ends, and add it again.")));
}

/*
 * No hint here advises ulid_or_null().  Even if this value is no id at all,
 * the next may be one with a prefix, which that function would turn into NULL.
 */
static void
refuse_unreadable(const CheckedColumn *column, const UlidValue *value)
{
	char	   *example = ulid_quote_value(value);
	int			sqlstate = ERRCODE_INVALID_TEXT_REPRESENTATION;

	if (value->type == BYTEAOID)
		sqlstate = ERRCODE_INVALID_BINARY_REPRESENTATION;

	if (value->spelling == ULID_WITH_PREFIX)
		refuse(column, sqlstate, "an id with a prefix", example,
			   "Leave the column as it is, or remove the prefix with ulid_from_prefixed().");
	else if (value->spelling == ULID_WITH_STRAY)
		refuse(column, sqlstate, "an id with a stray character", example,
			   "Remove whatever is not a letter or a digit from those rows. "
			   "The character may be one that does not show.");
	else
		refuse(column, sqlstate, "a value that is no id", example,
			   "Mend those rows, or leave the column as it is.");
}

static void
refuse_both_cases(const CheckedColumn *column, const char *example)
{
	refuse(column, ERRCODE_DATA_EXCEPTION,
		   "ids in both upper and lower case", example,
		   "Neither type prints both. Call ulid_migration_sql() with respell => true to give them all one case.");
}

/* Raises the error that has waited for the end of the check. */
static void
refuse_other_case(const RowCheck *check)
{
	const UlidTarget *target = check->target;
	const CheckedColumn *column = check->other_case_column;
	Oid			other_type = target->ulid;
	ListCell   *cell;

	foreach(cell, check->columns)
	{
		CheckedColumn *relative = lfirst(cell);

		if (relative->original.relid == column->original.relid &&
			relative->original.attnum == column->original.attnum &&
			relative->has_target_case)
			refuse_both_cases(column, check->other_case_value);
	}

	if (target->type == target->ulid)
		other_type = target->lower;
	refuse(column, ERRCODE_DATA_EXCEPTION,
		   "a value whose text would change", check->other_case_value,
		   psprintf("Call ulid_migration_sql() with to_type => '%s' to keep its case, "
					"or with respell => true to let it change.",
					format_type_be(other_type)));
}

static bool
is_in_one_case(const UlidValue *value)
{
	return value->spelling == ULID_UPPER_CASE ||
		value->spelling == ULID_LOWER_CASE;
}

/* Refuses a value whose text would change, either now or at the end. */
static void
handle_respelt(RowCheck *check, CheckedColumn *column, const UlidValue *value)
{
	/* The user allowed it, so only a publication can have forbidden it. */
	if (check->target->respell)
		refuse_published(column);

	if (value->spelling == ULID_MIXED_CASE)
		refuse_both_cases(column, ulid_quote_value(value));

	if (!is_in_one_case(value) || !ulid_is_string_type(value->type))
		refuse(column, ERRCODE_DATA_EXCEPTION,
			   "a value whose text would change", ulid_quote_value(value),
			   "Call ulid_migration_sql() with respell => true to let it change.");

	if (check->other_case_column == NULL)
	{
		check->other_case_column = column;
		check->other_case_value = MemoryContextStrdup(check->context,
													  ulid_quote_value(value));
	}
}

static void
check_value(RowCheck *check, CheckedColumn *column, const UlidValue *value)
{
	UlidTarget	rules = *check->target;

	if (column->is_published)
		rules.respell = false;

	switch (ulid_judge(&rules, value))
	{
		case ULID_KEPT:
			if (is_in_one_case(value))
				column->has_target_case = true;
			break;
		case ULID_UNREADABLE:
			refuse_unreadable(column, value);
			break;
		case ULID_RESPELT:
			handle_respelt(check, column, value);
			break;
		case ULID_TIMELESS:
			refuse(column, ERRCODE_DATA_EXCEPTION,
				   "an id that holds no time", ulid_quote_value(value),
				   "Random UUIDs are such ids. If you will not query them by time, "
				   "call ulid_migration_sql() with timeless => true.");
			break;
	}
}

static void
check_field(RowCheck *check, CheckedColumn *column, TupleTableSlot *row)
{
	bool		isnull;
	Datum		datum = slot_getattr(row, column->attnum, &isnull);
	List	   *values;
	ListCell   *cell;

	if (isnull)
		return;

	values = ulid_read_values(check->target, datum, column->value_type,
							  column->is_array);
	foreach(cell, values)
		check_value(check, column, lfirst(cell));
}

/*
 * Checks these columns in every row of a table.  The snapshot is the latest,
 * like that of the rewrite to come.  The statement's own was taken before the
 * script waited for its locks, and would miss the rows written meanwhile.
 */
static void
scan_table(RowCheck *check, Relation rel, List *columns)
{
	Snapshot	snapshot = RegisterSnapshot(GetLatestSnapshot());
	TupleTableSlot *row = table_slot_create(rel, NULL);
	TableScanDesc scan;
	MemoryContext row_context;

	row_context = AllocSetContextCreate(check->context, "ulid row check",
										ALLOCSET_DEFAULT_SIZES);
	scan = table_beginscan_strat(rel, snapshot, 0, NULL, true, true);
	while (table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		MemoryContext old_context = MemoryContextSwitchTo(row_context);
		ListCell   *cell;

		CHECK_FOR_INTERRUPTS();
		foreach(cell, columns)
			check_field(check, lfirst(cell), row);

		MemoryContextSwitchTo(old_context);
		MemoryContextReset(row_context);
	}
	table_endscan(scan);

	MemoryContextDelete(row_context);
	ExecDropSingleTupleTableSlot(row);
	UnregisterSnapshot(snapshot);
}

/* Does any publication send this table's values, itself or through a parent? */
static bool
is_published(Relation rel)
{
	PublicationDesc description;

	RelationBuildPublicationDesc(rel, &description);
	return description.pubactions.pubinsert ||
		description.pubactions.pubupdate ||
		description.pubactions.pubdelete;
}

static void
check_table(RowCheck *check, const UlidReached *table)
{
	Relation	rel = relation_open(table->relid, NoLock);
	bool		published = is_published(rel);
	List	   *converted = ulid_converted_columns(table);
	List	   *columns = NIL;
	ListCell   *cell;

	foreach(cell, converted)
	{
		Form_pg_attribute form = lfirst(cell);
		CheckedColumn *column = palloc0(sizeof(CheckedColumn));

		column->relid = table->relid;
		column->attnum = form->attnum;
		column->name = NameStr(form->attname);
		column->value_type = ulid_value_type(form->atttypid);
		column->is_array = ulid_is_array_type(form->atttypid);
		column->is_published = published;
		column->original = ulid_original_column(table->relid, form->attnum);

		/* Only a string can print the same afterwards. */
		if (published && !ulid_is_string_type(column->value_type))
			refuse_published(column);

		columns = lappend(columns, column);
	}
	check->columns = list_concat(check->columns, columns);

	/* A partitioned table has no rows of its own. */
	if (rel->rd_rel->relkind == RELKIND_RELATION)
		scan_table(check, rel, columns);
	relation_close(rel, NoLock);
}

/*
 * Checks the rows of each converted table that the caller has locked as the
 * script does.  A call that only asks for the script reads no rows.
 */
void
ulid_check_rows(const UlidConversion *conversion)
{
	RowCheck	check = {0};
	ListCell   *cell;

	check.target = &conversion->target;
	check.context = CurrentMemoryContext;

	foreach(cell, conversion->tables)
	{
		UlidReached *table = lfirst(cell);
		LOCKTAG		tag;

		SET_LOCKTAG_RELATION(tag, MyDatabaseId, table->relid);
		if (!ulid_lock_is_held(&tag, AccessExclusiveLock))
			continue;

		/* Whoever may update a table may lock it, but need not see its rows. */
		if (!object_ownercheck(RelationRelationId, table->relid, GetUserId()))
			aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE,
						   get_rel_name(table->relid));

		check_table(&check, table);
	}

	if (check.other_case_column != NULL)
		refuse_other_case(&check);
}
