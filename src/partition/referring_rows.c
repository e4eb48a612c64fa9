/*
 * referring_rows.c
 *	  Refuse to drop a partition whose rows a foreign key refers to.
 *
 * DETACH looks for referring rows with a query that is subject to the caller's
 * row security, so it can miss some and leave orphans.  Where that could happen
 * we look first, in the way of a foreign key's own triggers.
 */
#include "postgres.h"

#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rls.h"

#include "partition/partition.h"

/*
 * Return a select list that gives a key's referring columns the types of those
 * that they refer to.  A domain is replaced by its base type, so that its checks
 * do not run.
 */
static char *
referring_columns(const UlidForeignKey *key)
{
	StringInfoData columns;

	initStringInfo(&columns);
	for (int i = 0; i < key->ncolumns; i++)
	{
		char	   *name = get_attname(key->form->conrelid, key->referring[i], false);
		Oid			type = getBaseType(get_atttype(key->form->confrelid, key->referenced[i]));

		if (i > 0)
			appendStringInfoString(&columns, ", ");
		appendStringInfo(&columns, "%s::%s", quote_identifier(name),
						 format_type_extended(type, -1,
											  FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY));
	}
	return columns.data;
}

/* Return the column of referring_columns() that stands for one of the partition's. */
static Node *
referring_column(const UlidForeignKey *key, const Var *column)
{
	for (int i = 0; i < key->ncolumns; i++)
	{
		Var		   *value;

		if (key->referenced[i] != column->varattno)
			continue;

		value = makeVar(1, (AttrNumber) (i + 1), getBaseType(column->vartype), -1,
						column->varcollid, 0);
		if (value->vartype == column->vartype)
			return (Node *) value;

		/* The test of a hash partition insists on its column's very type. */
		return (Node *) makeRelabelType((Expr *) value, column->vartype, -1,
										column->varcollid, COERCE_IMPLICIT_CAST);
	}
	elog(ERROR, "foreign key %u lacks a column of the partition key", key->form->oid);
}

/* This mutator puts a key's referring columns in place of the partition's. */
static Node *
use_referring_columns(Node *node, void *key)
{
	if (node == NULL)
		return NULL;
	if (IsA(node, Var))
		return referring_column(key, (Var *) node);
	return expression_tree_mutator(node, use_referring_columns, key);
}

/*
 * Return the condition under which a key's values fall within the partition that
 * it refers to.
 *
 * A partition's constraint starts with its parent's.  We leave out that of the
 * table which the user's key names.  It holds for every row there, and it could
 * call any function.  The levels below are partitioned by plain columns of the key.
 */
static Node *
partition_condition(UlidForeignKey *key)
{
	Oid			table = ulid_original_key(key->form)->confrelid;
	List	   *of_table = make_ands_implicit(get_partition_qual_relid(table));
	List	   *parts = make_ands_implicit(get_partition_qual_relid(key->form->confrelid));

	parts = list_copy_tail(parts, list_length(of_table));
	return use_referring_columns((Node *) make_ands_explicit(parts), key);
}

/*
 * Does a row refer to the key's partition?  The row's own values tell that, so
 * the partition need not be read.  A row with a NULL in the key refers to nothing.
 */
static bool
has_referring_row(UlidForeignKey *key)
{
	Oid			table = key->form->conrelid;
	const char *only = "ONLY ";
	char	   *query;

	/* A key binds a table's partitions, but not its inheritance children. */
	if (get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE)
		only = "";

	query = psprintf("SELECT FROM (SELECT %s FROM %s%s) k WHERE (k.*) IS NOT NULL AND $1 LIMIT 1",
					 referring_columns(key), only, ulid_quoted_name(table));
	return ulid_finds_row(table, query, partition_condition(key));
}

static bool
may_hide_rows(Oid relid)
{
	return check_enable_rls(relid, InvalidOid, true) == RLS_ENABLED;
}

/* Raise an error if a row refers to the partition through this key. */
static void
check_key(Oid partition, UlidForeignKey *key)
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

	if (has_referring_row(key))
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

		/* A query on the referring table skips a partition being detached. */
		ulid_refuse_detaching_below(key->conrelid);
		check_key(partition, ulid_foreign_key(key->oid));
	}
}
