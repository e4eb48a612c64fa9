/*
 * foreign_keys.c
 *	  The foreign keys of a partition that is to be dropped, and their rows.
 *
 * DETACH looks for referring rows with a query that is subject to the caller's
 * row security, so it can miss some and leave orphans.  Where that could happen
 * we look first, in the way of a foreign key's own triggers.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rls.h"
#include "utils/ruleutils.h"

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
 * A key includes every column that its table is partitioned on.  So the
 * partition's constraint tells which rows refer to it, and its own rows need not
 * be read.  The parts for other columns come from above that table, and hold
 * for all its rows.
 */
static char *
query_for_referring_rows(const UlidForeignKey *key)
{
	Oid			table = key->form->conrelid;
	Oid			partition = key->form->confrelid;
	int			settings = ulid_restrict_search_path();
	char	   *constraint;
	Bitmapset  *keyed = NULL;
	List	   *bounds = NIL;
	ListCell   *cell;
	StringInfoData columns;

	initStringInfo(&columns);
	for (int i = 0; i < key->ncolumns; i++)
		appendStringInfo(&columns, "%s%s::%s AS %s", i > 0 ? ", " : "",
						 quote_identifier(get_attname(table, key->referring[i], false)),
						 format_type_with_typemod(getBaseType(get_atttype(partition, key->referenced[i])), -1),
						 quote_identifier(get_attname(partition, key->referenced[i], false)));
	for (int i = 0; i < key->ncolumns; i++)
		keyed = bms_add_member(keyed, key->referenced[i] - FirstLowInvalidHeapAttributeNumber);
	foreach(cell, make_ands_implicit(get_partition_qual_relid(partition)))
	{
		Bitmapset  *used = NULL;

		pull_varattnos(lfirst(cell), 1, &used);
		if (bms_is_subset(used, keyed))
			bounds = lappend(bounds, lfirst(cell));
	}
	constraint = deparse_expression((Node *) make_ands_explicit(bounds), deparse_context_for("k", partition), false, false);
	AtEOXact_GUC(false, settings);

	return psprintf("SELECT FROM (SELECT %s FROM %s%s) k WHERE (k.*) IS NOT NULL AND %s LIMIT 1", columns.data,
					get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE ? "" : "ONLY ",
					ulid_quoted_name(table), constraint);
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
			 check_enable_rls(partition, InvalidOid, true) == RLS_ENABLED) && ulid_finds_row(table, query_for_referring_rows(key)))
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
