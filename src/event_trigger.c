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
 * so it reads the parse tree and the server's caches.  It runs a query only for a
 * change of a column's type.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "commands/event_trigger.h"
#include "executor/spi.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "catalog.h"
#include "event_trigger.h"

PG_FUNCTION_INFO_V1(ulid_check_ddl);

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
 * them.  To look the statement's name up again would find nothing if its schema
 * has been renamed meanwhile, which takes no lock on the table.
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
	List	   *columns = retyped_columns(statement);
	ListCell   *cell;

	if (columns == NIL)
	{
		Oid			relid = RangeVarGetRelid(statement->relation, NoLock, true);

		/* The trigger also fires when IF EXISTS has found nothing. */
		if (OidIsValid(relid))
			ulid_refuse_string_keys(relid);
		return;
	}

	foreach(cell, altered_relations())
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

	if (OidIsValid(relid))
		ulid_refuse_string_keys(relid);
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
		Oid			schema = RangeVarGetCreationNamespace(create->relation);

		check_create_table(create, schema);
	}
	PG_RETURN_VOID();
}
