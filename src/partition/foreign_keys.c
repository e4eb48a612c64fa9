/*
 * foreign_keys.c
 *	  The foreign keys of a partition that is to be dropped, and their rows.
 *
 * DETACH looks for referring rows with a query that is subject to the caller's
 * row security, so it can miss some and leave orphans.  Where that could happen
 * we look first, in the way of a foreign key's own triggers.
 */
#include "postgres.h"

#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "partition/partition.h"

/* A UlidForeignKey for each key from or to a table */
static List *
keys_of(Oid relid)
{
	List	   *oids = NIL;
	List	   *keys = NIL;
	ListCell   *cell;

	foreach(cell, ulid_dependents(relid))
	{
		Form_pg_depend use = lfirst(cell);

		if (use->classid == ConstraintRelationId)
			oids = list_append_unique_oid(oids, use->objid);
	}
	foreach(cell, oids)
	{
		UlidForeignKey *key = ulid_foreign_key(lfirst_oid(cell));

		if (key != NULL)
			keys = lappend(keys, key);
	}
	return keys;
}

/* Those that refer to it as a part of its parent */
List *
ulid_keys_referring_to(Oid partition)
{
	List	   *keys = keys_of(partition);
	ListCell   *cell;

	foreach(cell, keys)
	{
		Form_pg_constraint key = ((UlidForeignKey *) lfirst(cell))->form;

		if (key->confrelid != partition || !OidIsValid(key->conparentid))
			keys = foreach_delete_current(keys, cell);
	}
	return keys;
}

List *
ulid_tables_linked_to(Oid partition)
{
	List	   *tables = NIL;
	ListCell   *cell;

	foreach(cell, keys_of(partition))
	{
		Form_pg_constraint key = ((UlidForeignKey *) lfirst(cell))->form;

		tables = lappend_oid(tables, key->confrelid == partition ? key->conrelid : key->confrelid);
	}
	return tables;
}

/*
 * A key includes every column that is partitioned on.  So the partition's
 * constraint tells which rows refer to it, and its own rows need not be read.
 */
static char *
query_for_referring_rows(const UlidForeignKey *key)
{
	Oid			table = key->form->conrelid;
	Oid			partition = key->form->confrelid;
	char	   *constraint;
	StringInfoData columns;

	initStringInfo(&columns);
	for (int i = 0; i < key->ncolumns; i++)
		appendStringInfo(&columns, "%s%s::%s AS %s", i > 0 ? ", " : "",
						 quote_identifier(get_attname(table, key->referring[i], false)),
						 format_type_with_typemod(getBaseType(get_atttype(partition, key->referenced[i])), -1),
						 quote_identifier(get_attname(partition, key->referenced[i], false)));
	constraint = TextDatumGetCString(DirectFunctionCall1(pg_get_partition_constraintdef, ObjectIdGetDatum(partition)));

	return psprintf("SELECT FROM (SELECT %s FROM %s%s) k WHERE (k.*) IS NOT NULL AND %s LIMIT 1", columns.data,
					get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE ? "" : "ONLY ",
					ulid_quoted_name(table), constraint);
}

/* As the table's owner, from whom nothing is hidden, and with all that is committed */
static bool
has_referring_rows(const UlidForeignKey *key)
{
	Oid			user;
	int			security;
	int			settings;
	SPIPlanPtr	plan;
	bool		found;

	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(ULID_FORM(pg_class, RELOID, key->form->conrelid)->relowner,
						   security | SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION | SECURITY_NOFORCE_RLS);
	settings = ulid_restrict_search_path();

	SPI_connect();
	plan = SPI_prepare(query_for_referring_rows(key), 0, NULL);
	if (SPI_execute_snapshot(plan, NULL, NULL, GetLatestSnapshot(), InvalidSnapshot, true, false, 1) != SPI_OK_SELECT)
		elog(ERROR, "could not check foreign key \"%s\"", NameStr(key->form->conname));
	found = SPI_processed > 0;
	SPI_finish();

	AtEOXact_GUC(false, settings);
	SetUserIdAndSecContext(user, security);
	return found;
}

void
ulid_refuse_referring_rows(Oid partition, List *keys)
{
	ListCell   *cell;

	foreach(cell, keys)
	{
		UlidForeignKey *key = lfirst(cell);
		Oid			table = key->form->conrelid;
		bool		to_itself = list_member_oid(get_partition_ancestors(partition), table);

		/* DETACH would find the rows of a key to itself, but not explain. */
		if ((to_itself || check_enable_rls(table, InvalidOid, true) == RLS_ENABLED ||
			 check_enable_rls(partition, InvalidOid, true) == RLS_ENABLED) && has_referring_rows(key))
			ereport(ERROR,
					(errcode(ERRCODE_FOREIGN_KEY_VIOLATION),
					 errmsg("removing partition \"%s\" violates foreign key constraint \"%s\"",
							get_rel_name(partition), NameStr(ulid_original_key(key->form)->conname)),
					 errdetail("Table \"%s\" has rows that refer to it.", get_rel_name(table)),
					 to_itself ?
					 errhint("Rows in the partition itself count too. Delete them, or set their references to NULL.") :
					 errhint("Row security may hide those rows from you.")));
	}
}
