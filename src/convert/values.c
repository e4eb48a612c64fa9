/*
 * values.c
 *	  Whether a column's values come through a conversion as they are.
 *
 * Once the script holds its locks, and before it changes anything, it repeats
 * the call that wrote it.  That call finds the tables locked, and checks their
 * rows.  The scan is our own, so that no policy hides a row from it.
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
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "convert/convert.h"
#include "milliseconds.h"

typedef struct Column
{
	Relation	rel;
	const char *name;
	AttrNumber	attnum;
	Oid			type;
	bool		is_published;
} Column;

/* The function is one of the extension's. */
UlidTarget
ulid_target(Oid funcid, Oid type, bool respell, bool timeless)
{
	Oid			schema = get_func_namespace(funcid);
	UlidTarget	target = {type, ulid_type_in(schema, "ulid"), ulid_type_in(schema, "ulid_lower"), respell, timeless};

	if (!OidIsValid(type) || (type != target.ulid && type != target.lower))
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("\"to_type\" must be ulid or ulid_lower")));
	return target;
}

/* Under any domain or array */
Oid
ulid_value_type(Oid type)
{
	Oid			element = get_base_element_type(type);

	return getBaseType(OidIsValid(element) ? element : type);
}

bool
ulid_is_string_type(Oid type)
{
	return type == TEXTOID || type == VARCHAROID || type == BPCHAROID;
}

bool
ulid_is_convertible(const UlidTarget *target, Oid type)
{
	type = ulid_value_type(type);
	return ulid_is_string_type(type) || type == UUIDOID || type == BYTEAOID || type == target->ulid || type == target->lower;
}

Oid
ulid_new_type(const UlidTarget *target, Oid type)
{
	return OidIsValid(get_base_element_type(type)) ? get_array_type(target->type) : target->type;
}

static bool
prints_as(Datum string, const Ulid *id, bool lower)
{
	return strcmp(TextDatumGetCString(string), ulid_to_string(id, lower)) == 0;
}

static UlidVerdict
judge_one(const UlidTarget *target, Oid type, Datum value)
{
	static const Ulid nil;
	Ulid		id;

	if (ulid_is_string_type(type) ? !ulid_read_text(value, &id) : type == BYTEAOID && VARSIZE_ANY_EXHDR(DatumGetByteaPP(value)) != ULID_LEN)
		return ULID_NO_ID;
	if (!ulid_is_string_type(type))
		memcpy(&id, type == BYTEAOID ? VARDATA_ANY(DatumGetByteaPP(value)) : (char *) DatumGetPointer(value), ULID_LEN);

	if (!target->respell && type != target->type &&
		(ulid_is_string_type(type) ? !prints_as(value, &id, target->type == target->lower) : type == target->ulid || type == target->lower))
		return ULID_RESPELT;

	/* All zeros is a common stand-in for "none". */
	if (!target->timeless && ulid_compare(&id, &nil) != 0 &&
		(ulid_get_time(&id) < ULID_MIN_REAL_TIME || ulid_get_time(&id) > GetCurrentStatementStartTimestamp() + ULID_MAX_AHEAD))
		return ULID_TIMELESS;
	return ULID_KEPT;
}

/* Of an array, *value becomes the element at fault. */
UlidVerdict
ulid_judge(const UlidTarget *target, Oid type, Datum *value)
{
	UlidVerdict verdict = ULID_KEPT;
	ArrayIterator iterator;
	bool		isnull;

	/* The usual types are spared two look-ups for each row. */
	if (ulid_is_string_type(type) || type == UUIDOID)
		return judge_one(target, type, *value);
	if (!OidIsValid(get_base_element_type(type)))
		return judge_one(target, getBaseType(type), *value);
	iterator = array_create_iterator(DatumGetArrayTypeP(*value), 0, NULL);
	while (verdict == ULID_KEPT && array_iterate(iterator, value, &isnull))
		verdict = isnull ? ULID_KEPT : judge_one(target, ulid_value_type(type), *value);
	return verdict;
}

static void
refuse_published(const Column *column)
{
	ereport(ERROR,
			(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			 errmsg("cannot convert column \"%s\" of published table %s", column->name, ulid_quoted_name(column->rel->rd_id)),
			 errdetail("A subscriber would receive its values in other text, and would stop or skip updates."),
			 errhint("Take the table out of its publications, convert both ends, and add it again.")));
}

static bool
is_guarded(Oid relid)
{
	bool		result = check_enable_rls(relid, InvalidOid, true) == RLS_ENABLED;
	ListCell   *cell;

	foreach(cell, ulid_parents(relid))
		result |= is_guarded(lfirst_oid(cell));
	return result;
}

static int
errdetail_value(const Column *column, Datum value)
{
	Oid			output;
	bool		is_varlena;
	char	   *printed;

	if (is_guarded(column->rel->rd_id) || pg_class_aclcheck(column->rel->rd_id, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
		return errdetail("The value is not shown, because you may not read every row.");
	getTypeOutputInfo(ulid_value_type(column->type), &output, &is_varlena);
	printed = OidOutputFunctionCall(output, value);
	return errdetail("One such value is \"%s\".", ulid_quote_input(printed, strlen(printed)));
}

static void
refuse(const UlidTarget *target, const Column *column, UlidVerdict verdict, Datum value)
{
	UlidTarget	other = {target->type == target->ulid ? target->lower : target->ulid, target->ulid, target->lower, false, true};
	char	   *table = ulid_quoted_name(column->rel->rd_id);

	if (verdict == ULID_RESPELT && target->respell)
		refuse_published(column);
	if (verdict == ULID_NO_ID)
		ereport(ERROR,
				(errcode(ulid_value_type(column->type) == BYTEAOID ? ERRCODE_INVALID_BINARY_REPRESENTATION : ERRCODE_INVALID_TEXT_REPRESENTATION),
				 errmsg("column \"%s\" of table %s has a value that is no id", column->name, table),
				 errdetail_value(column, value),
				 errhint("Mend those rows, or leave the column as it is and join it through ulid_or_null().")));
	if (verdict == ULID_RESPELT)
		ereport(ERROR,
				(errcode(ERRCODE_DATA_EXCEPTION),
				 errmsg("column \"%s\" of table %s has a value whose text would change", column->name, table),
				 errdetail_value(column, value),
				 judge_one(&other, ulid_value_type(column->type), value) == ULID_KEPT && ulid_is_string_type(ulid_value_type(column->type)) ?
				 errhint("Call ulid_migration_sql() with to_type => '%s' to keep its case, or with respell => true to let it change.",
						 format_type_be(other.type)) :
				 errhint("Call ulid_migration_sql() with respell => true to let it change.")));
	ereport(ERROR,
			(errcode(ERRCODE_DATA_EXCEPTION),
			 errmsg("column \"%s\" of table %s has an id that holds no time", column->name, table),
			 errdetail_value(column, value),
			 errhint("Random UUIDs are such ids. If you will not query them by time, call ulid_migration_sql() with timeless => true.")));
}

static void
check_rows(const UlidTarget *target, Relation rel, List *columns)
{
	MemoryContext context = AllocSetContextCreate(CurrentMemoryContext, "ulid conversion", ALLOCSET_DEFAULT_SIZES);
	Snapshot	snapshot = RegisterSnapshot(GetLatestSnapshot());
	TupleTableSlot *slot = table_slot_create(rel, NULL);
	TableScanDesc scan = table_beginscan_strat(rel, snapshot, 0, NULL, true, true);
	ListCell   *cell;

	while (table_scan_getnextslot(scan, ForwardScanDirection, slot))
	{
		MemoryContext caller = MemoryContextSwitchTo(context);

		CHECK_FOR_INTERRUPTS();
		foreach(cell, columns)
		{
			const Column *column = lfirst(cell);
			UlidTarget	rules = *target;
			bool		isnull;
			Datum		value = slot_getattr(slot, column->attnum, &isnull);
			UlidVerdict verdict;

			rules.respell &= !column->is_published;
			if (!isnull && (verdict = ulid_judge(&rules, column->type, &value)) != ULID_KEPT)
				refuse(target, column, verdict, value);
		}
		MemoryContextSwitchTo(caller);
		MemoryContextReset(context);
	}
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(slot);
	UnregisterSnapshot(snapshot);
	MemoryContextDelete(context);
}

/* Only if the caller has locked the table as the script does */
void
ulid_check_values(const UlidTarget *target, const UlidReached *table)
{
	Column		column;
	List	   *columns = NIL;
	PublicationDesc publications;
	LOCKTAG		tag;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, table->relid);
	if (!ulid_lock_is_held(&tag, AccessExclusiveLock))
		return;
	if (!object_ownercheck(RelationRelationId, table->relid, GetUserId()))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(table->relid));

	column.rel = relation_open(table->relid, NoLock);
	RelationBuildPublicationDesc(column.rel, &publications);
	column.is_published = publications.pubactions.pubinsert || publications.pubactions.pubupdate || publications.pubactions.pubdelete;
	foreach_converted(attnum, table)
	{
		column.name = get_attname(table->relid, attnum, false);
		column.attnum = attnum;
		column.type = get_atttype(table->relid, attnum);
		if (column.is_published && !ulid_is_string_type(ulid_value_type(column.type)))
			refuse_published(&column);
		columns = lappend(columns, ULID_COPY(&column));
	}
	if (column.rel->rd_rel->relkind == RELKIND_RELATION)
		check_rows(target, column.rel, columns);
	relation_close(column.rel, NoLock);
}
