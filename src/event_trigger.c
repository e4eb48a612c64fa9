/*
 * event_trigger.c
 *	  See to two changes that the server allows, and that would break a table.
 *
 * Before 18 it accepts a foreign key from a string to a ulid, because of the
 * implicit cast.  Every DELETE from the referenced table then fails, and 18 will
 * not restore it.
 *
 * When a generated column gets another type, it keeps its old values.  Had they
 * been rounded, the planner would now take them for the times of their ids.  So
 * they are worked out again, or before 17, which cannot do that, refused.
 *
 * This runs after everyone's CREATE TABLE and ALTER TABLE.  So it goes by the
 * server's caches, and checks no privilege.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "commands/event_trigger.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/snapmgr.h"

#include "catalog.h"
#include "milliseconds.h"
#include "planner/planner.h"

PG_FUNCTION_INFO_V1(ulid_check_ddl);

/* A read-only query has the statement's snapshot, and so sees the catalogs as they were. */
static bool
was_string_key(const UlidForeignKey *key, int column)
{
	int			settings = ulid_restrict_search_path();
	bool		found;

	SPI_connect();
	SPI_execute(psprintf("SELECT FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = conkey[%d] "
						 "WHERE conrelid = '%u' AND conname = %s AND conpfeqop[%d] = '%u' AND attcollation <> 0",
						 column + 1, key->form->conrelid, quote_literal_cstr(NameStr(key->form->conname)),
						 column + 1, key->operators[column]), true, 1);
	found = SPI_processed > 0;
	SPI_finish();
	AtEOXact_GUC(false, settings);
	return found;
}

static void
check_key(Oid constraint)
{
	UlidForeignKey *key = ulid_foreign_key(constraint);

	for (int i = 0; key != NULL && !OidIsValid(key->form->conparentid) && i < key->ncolumns; i++)
	{
		Oid			table = key->form->conrelid;
		Oid			type = get_atttype(table, key->referring[i]);

		if (key->operators[i] == ulid_objects.with_ulid[BTEqualStrategyNumber] && type_is_collatable(type) &&
			TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetRawXmin(ulid_catalog_row(CONSTROID, constraint)->t_data)) &&
			!was_string_key(key, i))
			ereport(ERROR,
					(errcode(ERRCODE_DATATYPE_MISMATCH),
					 errmsg("foreign key constraint \"%s\" cannot be implemented", NameStr(key->form->conname)),
					 errdetail("Column \"%s\" of table %s has type %s, and refers to a ulid. Deleting from the referenced table would fail.",
							   get_attname(table, key->referring[i], false), ulid_quoted_name(table), format_type_be(type)),
					 errhint("Give both columns the same type.")));
	}
}

/* A key's triggers lead to it from either table.  The statement holds a lock. */
static void
check_keys(Oid relid)
{
	Relation	rel;
	List	   *constraints = NIL;
	ListCell   *cell;

	/*
	 * Later servers refuse such a key themselves, and a dump that has one
	 * must restore.
	 */
	if (PG_VERSION_NUM >= 180000 || !check_function_bodies || !OidIsValid(relid) || (rel = RelationIdGetRelation(relid)) == NULL)
		return;
	for (int i = 0; rel->trigdesc != NULL && i < rel->trigdesc->numtriggers; i++)
	{
		if (rel->trigdesc->triggers[i].tgisinternal && OidIsValid(rel->trigdesc->triggers[i].tgconstraint))
			constraints = lappend_oid(constraints, rel->trigdesc->triggers[i].tgconstraint);
	}
	RelationClose(rel);
	foreach(cell, constraints)
		check_key(lfirst_oid(cell));
}

/* By a scan of our own, from which no policy hides a row */
static bool
has_other_times(Oid relid, UlidStored stored)
{
	Relation	rel = relation_open(relid, NoLock);
	Snapshot	snapshot = RegisterSnapshot(GetLatestSnapshot());
	TupleTableSlot *slot = table_slot_create(rel, NULL);
	TableScanDesc scan = table_beginscan_strat(rel, snapshot, 0, NULL, true, true);
	bool		found = false;

	while (!found && table_scan_getnextslot(scan, ForwardScanDirection, slot))
	{
		const Ulid *id;

		CHECK_FOR_INTERRUPTS();
		slot_getsomeattrs(slot, Max(stored.id, stored.attnum));
		id = DatumGetUlidP(slot->tts_values[stored.id - 1]);
		found = slot->tts_isnull[stored.id - 1] != slot->tts_isnull[stored.attnum - 1] ||
			(!slot->tts_isnull[stored.id - 1] &&
			 DatumGetInt64(slot->tts_values[stored.attnum - 1]) != (stored.type == INT8OID ? ulid_get_ms(id) : ulid_get_time(id)));
	}
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(slot);
	UnregisterSnapshot(snapshot);
	relation_close(rel, NoLock);
	return found;
}

static void
check_times(Oid relid, const char *column)
{
	const UlidStored *stored = get_rel_relkind(relid) != RELKIND_RELATION ? NULL :
	ulid_find_stored(ulid_table(relid), get_attnum(relid, column));
	int			settings;

	if (stored == NULL || !has_other_times(relid, *stored))
		return;
	if (PG_VERSION_NUM < 170000)
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("cannot change the type of generated column \"%s\" of table %s", column, ulid_quoted_name(relid)),
				 errdetail("It would keep values that are not the times of its ids, and queries on it would miss rows."),
				 errhint("Drop the column and add it again, which works the values out afresh.")));

	settings = ulid_restrict_search_path();
	ulid_run(psprintf("ALTER TABLE ONLY %s ALTER %s SET EXPRESSION AS (%s)", ulid_quoted_name(relid), quote_identifier(column),
					  deparse_expression(ulid_column_default(relid, get_attnum(relid, column)),
										 deparse_context_for(get_rel_name(relid), relid), false, false)));
	AtEOXact_GUC(false, settings);
}

static void
check_altered(const AlterTableStmt *statement)
{
	Oid			relid = RangeVarGetRelid(statement->relation, NoLock, true);
	ListCell   *cell;
	ListCell   *table;

	check_keys(relid);
	foreach(cell, OidIsValid(relid) ? statement->cmds : NIL)
	{
		AlterTableCmd *command = lfirst(cell);

		foreach(table, command->subtype == AT_AlterColumnType ? find_all_inheritors(relid, NoLock, NULL) : NIL)
		{
			check_keys(lfirst_oid(table));
			check_times(lfirst_oid(table), command->name);
		}
	}
}

/* Looking its name up in the usual way would need USAGE on the schema. */
static void
check_created(const CreateStmt *statement, const char *schema)
{
	RangeVar   *name = statement->relation;

	check_keys(get_relname_relid(name->relname, schema ? get_namespace_oid(schema, true) : RangeVarGetCreationNamespace(name)));
}

Datum
ulid_check_ddl(PG_FUNCTION_ARGS)
{
	Node	   *statement = CALLED_AS_EVENT_TRIGGER(fcinfo) ? ((EventTriggerData *) fcinfo->context)->parsetree : NULL;
	ListCell   *cell;

	if (statement == NULL || !ulid_objects_exist())
		PG_RETURN_VOID();
	if (IsA(statement, AlterTableStmt))
		check_altered((AlterTableStmt *) statement);
	else if (IsA(statement, CreateStmt))
		check_created((CreateStmt *) statement, NULL);
	else if (IsA(statement, CreateSchemaStmt))
	{
		CreateSchemaStmt *schema = (CreateSchemaStmt *) statement;

		foreach(cell, schema->schemaElts)
		{
			if (IsA(lfirst(cell), CreateStmt))
				check_created(lfirst(cell), schema->schemaname ? schema->schemaname : get_rolespec_name(schema->authrole));
		}
	}
	PG_RETURN_VOID();
}
