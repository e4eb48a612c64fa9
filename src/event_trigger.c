/*
 * event_trigger.c
 *	  Find the tables that a statement has created or altered, and check them.
 *
 * The server allows two changes that would break a table with ids.  One is a
 * foreign key from a string to a ulid (string_keys.c).  The other is a new type
 * for a generated column that holds the time of an id (stale_times.c).
 *
 * The trigger runs at the end of everyone's CREATE TABLE and ALTER TABLE, even
 * on tables without ids.  It must cost those little and ask no privilege of them,
 * so it reads the parse tree and the server's caches.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "commands/event_trigger.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "catalog.h"
#include "event_trigger.h"

PG_FUNCTION_INFO_V1(ulid_check_ddl);

/* A statement holds this lock on a table that it has created or retyped. */
static bool
is_locked_exclusively(Oid relid)
{
	LOCKTAG		tag;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, relid);
	return ulid_lock_is_held(&tag, AccessExclusiveLock);
}

/* A change of type reaches all of the table's partitions and children. */
static void
check_retyped_table(Oid relid, List *columns)
{
	List	   *tables = find_all_inheritors(relid, NoLock, NULL);
	ListCell   *cell;

	foreach(cell, tables)
		ulid_refuse_string_keys(lfirst_oid(cell));
	ulid_mend_stale_times(tables, columns);
}

/*
 * ALTER TYPE ... ALTER ATTRIBUTE ... CASCADE changes the column in each table
 * that was declared OF that type.  No index leads to those tables, so this
 * reads all of pg_class, as the statement itself has just done.
 */
static void
check_retyped_type(Oid type, List *attributes)
{
	List	   *rows;
	ListCell   *cell;

	rows = ulid_rows_of(RelationRelationId, InvalidOid,
						Anum_pg_class_reloftype, type);
	foreach(cell, rows)
	{
		HeapTuple	row = lfirst(cell);
		Form_pg_class table = (Form_pg_class) GETSTRUCT(row);

		check_retyped_table(table->oid, attributes);
	}
}

/*
 * Return the relations that the statement has altered, as the server recorded
 * them.  This is the second choice: it needs a privilege that can be revoked, and
 * the server records nothing inside REFRESH MATERIALIZED VIEW.
 */
static List *
altered_relations(void)
{
	const char *query = "SELECT DISTINCT objid FROM pg_event_trigger_ddl_commands()"
	" WHERE classid = 'pg_class'::regclass AND starts_with(command_tag, 'ALTER')";
	MemoryContext caller = CurrentMemoryContext;
	int			settings = ulid_restrict_search_path();
	List	   *relids = NIL;

	SPI_connect();
	if (SPI_execute(query, true, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not execute \"%s\"", query);

	/* The list has to outlive SPI's memory. */
	MemoryContextSwitchTo(caller);
	for (uint64 i = 0; i < SPI_processed; i++)
	{
		bool		isnull;
		Datum		relid = SPI_getbinval(SPI_tuptable->vals[i], SPI_tuptable->tupdesc,
										  1, &isnull);

		relids = lappend_oid(relids, DatumGetObjectId(relid));
	}
	SPI_finish();
	AtEOXact_GUC(false, settings);
	return relids;
}

/* Return the names of the columns whose types the statement changes. */
static List *
retyped_columns(const AlterTableStmt *statement)
{
	List	   *columns = NIL;
	ListCell   *cell;

	foreach(cell, statement->cmds)
	{
		AlterTableCmd *command = lfirst_node(AlterTableCmd, cell);

		if (command->subtype == AT_AlterColumnType)
			columns = lappend(columns, command->name);
	}
	return columns;
}

/* ALTER FOREIGN TABLE, and ALTER TYPE on attributes, have this node too. */
static void
check_alter_table(const AlterTableStmt *statement)
{
	Oid			named = RangeVarGetRelid(statement->relation, NoLock, true);
	List	   *columns = retyped_columns(statement);
	List	   *relids;
	ListCell   *cell;

	if (columns == NIL)
	{
		/* The trigger also fires when IF EXISTS has found nothing. */
		if (OidIsValid(named))
			ulid_refuse_string_keys(named);
		return;
	}

	/*
	 * Renaming a schema takes no lock on its tables, so by now the name may
	 * lead to another table, or to none.
	 */
	if (OidIsValid(named) && is_locked_exclusively(named))
		relids = list_make1_oid(named);
	else
		relids = altered_relations();

	foreach(cell, relids)
	{
		Oid			relid = lfirst_oid(cell);

		if (get_rel_relkind(relid) == RELKIND_COMPOSITE_TYPE)
			check_retyped_type(get_rel_type_id(relid), columns);
		else
			check_retyped_table(relid, columns);
	}
}

/*
 * The caller supplies the schema, because RangeVarGetRelid() would demand USAGE
 * on it, which a role that creates a table need not have.
 */
static void
check_create_table(const CreateStmt *statement, Oid schema)
{
	Oid			relid = get_relname_relid(statement->relation->relname, schema);

	/*
	 * A table that IF NOT EXISTS has found is not locked, and has not
	 * changed.
	 */
	if (OidIsValid(relid) && is_locked_exclusively(relid))
		ulid_refuse_string_keys(relid);
}

/* Return a new table's schema, or InvalidOid if that was renamed meanwhile. */
static Oid
schema_of_new_table(const CreateStmt *statement)
{
	if (statement->relation->schemaname != NULL)
		return LookupNamespaceNoError(statement->relation->schemaname);
	return RangeVarGetCreationNamespace(statement->relation);
}

/* CREATE SCHEMA can create tables, and the trigger fires only once for it. */
static void
check_create_schema(const CreateSchemaStmt *statement)
{
	const char *name = statement->schemaname;
	Oid			schema;
	ListCell   *cell;

	/* CREATE SCHEMA AUTHORIZATION joe names the schema after the role. */
	if (name == NULL)
		name = get_rolespec_name(statement->authrole);
	schema = get_namespace_oid(name, true);

	foreach(cell, statement->schemaElts)
	{
		Node	   *element = lfirst(cell);

		if (IsA(element, CreateStmt))
			check_create_table((CreateStmt *) element, schema);
	}
}

/* In SQL, the function and its trigger are called ulid_warn_of_string_keys. */
Datum
ulid_check_ddl(PG_FUNCTION_ARGS)
{
	Node	   *statement;

	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		PG_RETURN_VOID();
	statement = ((EventTriggerData *) fcinfo->context)->parsetree;

	if (IsA(statement, AlterTableStmt))
		check_alter_table((AlterTableStmt *) statement);
	else if (IsA(statement, CreateSchemaStmt))
		check_create_schema((CreateSchemaStmt *) statement);
	else if (IsA(statement, CreateStmt))
	{
		CreateStmt *create = (CreateStmt *) statement;

		check_create_table(create, schema_of_new_table(create));
	}
	PG_RETURN_VOID();
}
