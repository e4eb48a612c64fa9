/*
 * referring_rows.c
 *	  Refuse to drop a partition whose rows a foreign key refers to.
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

/*
 * Return a select list that gives a key's referring columns the names and types
 * of those that they refer to, such as "order_id::ulid AS id".  A domain is
 * replaced by its base type, so that its checks do not run.
 */
static char *
referring_columns(const UlidForeignKey *key)
{
	Oid			table = key->form->conrelid;
	Oid			partition = key->form->confrelid;
	StringInfoData columns;

	initStringInfo(&columns);
	for (int i = 0; i < key->ncolumns; i++)
	{
		char	   *from = get_attname(table, key->referring[i], false);
		char	   *to = get_attname(partition, key->referenced[i], false);
		Oid			type = get_atttype(partition, key->referenced[i]);

		if (i > 0)
			appendStringInfoString(&columns, ", ");
		appendStringInfo(&columns, "%s::%s AS %s",
						 quote_identifier(from),
						 format_type_with_typemod(getBaseType(type), -1),
						 quote_identifier(to));
	}
	return columns.data;
}

/*
 * Return, as SQL, the condition under which a key's values fall within the
 * partition that it refers to.
 *
 * That is the partition's constraint, less the parts on columns outside the
 * key.  A key includes every column that the referenced table is partitioned
 * on.  So such parts come from above that table, and hold for all its rows.
 */
static char *
partition_condition(const UlidForeignKey *key)
{
	Oid			partition = key->form->confrelid;
	Expr	   *constraint = get_partition_qual_relid(partition);
	Bitmapset  *key_columns = NULL;
	List	   *kept = NIL;
	ListCell   *cell;

	/* pull_varattnos() offsets its column numbers in this way. */
	for (int i = 0; i < key->ncolumns; i++)
	{
		int			member;

		member = key->referenced[i] - FirstLowInvalidHeapAttributeNumber;
		key_columns = bms_add_member(key_columns, member);
	}

	foreach(cell, make_ands_implicit(constraint))
	{
		Node	   *part = lfirst(cell);
		Bitmapset  *columns = NULL;

		pull_varattnos(part, 1, &columns);
		if (bms_is_subset(columns, key_columns))
			kept = lappend(kept, part);
	}
	return deparse_expression((Node *) make_ands_explicit(kept),
							  deparse_context_for("k", partition),
							  false, false);
}

/*
 * Return a query for a row that refers to the key's partition.  The row's own
 * values tell that, so the partition need not be read.  A row with a NULL in
 * the key refers to nothing.
 */
static char *
query_for_referring_row(const UlidForeignKey *key)
{
	Oid			table = key->form->conrelid;
	const char *only = "ONLY ";
	char	   *columns;
	char	   *condition;
	int			settings;

	/* A key binds a table's partitions, but not its inheritance children. */
	if (get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE)
		only = "";

	/* Spell names for the search_path under which the query will run. */
	settings = ulid_restrict_search_path();
	columns = referring_columns(key);
	condition = partition_condition(key);
	AtEOXact_GUC(false, settings);

	return psprintf("SELECT FROM (SELECT %s FROM %s%s) k "
					"WHERE (k.*) IS NOT NULL AND %s LIMIT 1",
					columns, only, ulid_quoted_name(table), condition);
}

static bool
may_hide_rows(Oid relid)
{
	return check_enable_rls(relid, InvalidOid, true) == RLS_ENABLED;
}

/* Raise an error if a row refers to the partition through this key. */
static void
check_key(Oid partition, const UlidForeignKey *key)
{
	Oid			table = key->form->conrelid;
	List	   *ancestors = get_partition_ancestors(partition);
	const char *hint;

	/*
	 * DETACH does find the rows of a key from the table to itself, but does
	 * not explain that the partition's own rows count.
	 */
	if (list_member_oid(ancestors, table))
		hint = "Rows in the partition itself count too. Delete them, or set their references to NULL.";
	else if (may_hide_rows(table) || may_hide_rows(partition))
		hint = "Row security may hide those rows from you.";
	else
		return;

	if (ulid_finds_row(table, query_for_referring_row(key)))
		ereport(ERROR,
				(errcode(ERRCODE_FOREIGN_KEY_VIOLATION),
				 errmsg("removing partition \"%s\" violates foreign key constraint \"%s\"",
						get_rel_name(partition),
						NameStr(ulid_original_key(key->form)->conname)),
				 errdetail("Table \"%s\" has rows that refer to it.",
						   get_rel_name(table)),
				 errhint("%s", hint)));
}

/*
 * Check the keys that ulid_keys_referring_to() found.  The caller must go on to
 * DETACH the partition, which checks those that we leave out.
 */
void
ulid_refuse_referring_rows(Oid partition, List *keys)
{
	ListCell   *cell;

	foreach(cell, keys)
	{
		Form_pg_constraint key = lfirst(cell);

		Assert(key->confrelid == partition);

		/* No query on the referring table would see such a partition's rows. */
		ulid_refuse_detaching_below(key->conrelid);
		check_key(partition, ulid_foreign_key(key->oid));
	}
}
