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

/*
 * Return a constraint's row, or NULL if it is gone.  A partition at the other
 * end of a key can be dropped, with its copy of the key, without any lock on
 * this end.
 */
static Form_pg_constraint
find_constraint(Oid constraint)
{
	HeapTuple	row = SearchSysCacheCopy1(CONSTROID,
										  ObjectIdGetDatum(constraint));

	if (!HeapTupleIsValid(row))
		return NULL;
	return (Form_pg_constraint) GETSTRUCT(row);
}

static void
sort_and_deduplicate(List *oids)
{
	list_sort(oids, list_oid_cmp);
	list_deduplicate_oid(oids);
}

/* Return a Form_pg_constraint for each foreign key from or to a table. */
static List *
keys_of(Oid relid)
{
	List	   *constraints = NIL;
	List	   *keys = NIL;
	ListCell   *cell;

	foreach(cell, ulid_dependents(relid))
	{
		Form_pg_depend use = lfirst(cell);

		if (use->classid == ConstraintRelationId)
			constraints = lappend_oid(constraints, use->objid);
	}

	/* A constraint depends on each of its columns separately. */
	sort_and_deduplicate(constraints);

	foreach(cell, constraints)
	{
		Form_pg_constraint constraint = find_constraint(lfirst_oid(cell));

		if (constraint != NULL && constraint->contype == CONSTRAINT_FOREIGN)
			keys = lappend(keys, constraint);
	}
	return keys;
}

/*
 * Return a Form_pg_constraint for each key that refers to a partition because
 * it refers to a table above it.
 */
List *
ulid_keys_referring_to(Oid partition)
{
	List	   *referring = NIL;
	ListCell   *cell;

	foreach(cell, keys_of(partition))
	{
		Form_pg_constraint key = lfirst(cell);

		if (key->confrelid == partition && OidIsValid(key->conparentid))
			referring = lappend(referring, key);
	}
	return referring;
}

/* Is this the copy of a key that a partition of the referring table has? */
static bool
is_on_referring_partition(Form_pg_constraint key)
{
	Form_pg_constraint original;

	if (!OidIsValid(key->conparentid))
		return false;
	original = find_constraint(key->conparentid);
	return original != NULL && original->confrelid == key->confrelid;
}

/*
 * Return the locks that ATTACH PARTITION takes at the other ends of a parent's
 * keys.  They follow CloneFkReferencing() and CloneFkReferenced() in the server.
 */
List *
ulid_key_locks_to_attach(Oid parent)
{
	List	   *locks = NIL;
	ListCell   *cell;

	foreach(cell, keys_of(parent))
	{
		Form_pg_constraint key = lfirst(cell);

		/* A key from the table to itself meets both conditions. */
		if (key->conrelid == parent)
			locks = ulid_add_tree_locks(locks, key->confrelid,
										ShareRowExclusiveLock);
		if (key->confrelid == parent && !is_on_referring_partition(key))
			locks = ulid_add_lock(locks, key->conrelid, ShareRowExclusiveLock);
	}
	return locks;
}

/*
 * Append the tables at the other ends of a partition's keys, if dropping the
 * partition locks them, to *referenced and *referring.
 *
 * A key that the partition has from its parent has no triggers of its own on
 * the referenced table, so DROP TABLE leaves that table alone.  But a partition
 * that keys refer to is detached first, and DETACH makes all its keys its own.
 */
static void
note_linked_tables(Oid partition, List **referenced, List **referring)
{
	bool		needs_detach = ulid_keys_referring_to(partition) != NIL;
	List	   *keys = NIL;
	ListCell   *cell;

	foreach(cell, ulid_partition_tree(partition))
		keys = list_concat(keys, keys_of(lfirst_oid(cell)));

	foreach(cell, keys)
	{
		Form_pg_constraint key = lfirst(cell);

		if (OidIsValid(key->conparentid) && !needs_detach)
			continue;
		if (key->confrelid == partition)
			*referring = lappend_oid(*referring, key->conrelid);
		else
			*referenced = lappend_oid(*referenced, key->confrelid);
	}
}

/*
 * Return the locks that dropping these partitions, a list of OIDs, takes at the
 * other ends of their keys.
 */
List *
ulid_key_locks_to_drop(List *partitions)
{
	List	   *referenced = NIL;
	List	   *referring = NIL;
	List	   *locks = NIL;
	ListCell   *cell;

	foreach(cell, partitions)
		note_linked_tables(lfirst_oid(cell), &referenced, &referring);
	sort_and_deduplicate(referenced);
	sort_and_deduplicate(referring);

	/* A key's triggers are dropped from each referenced partition. */
	foreach(cell, referenced)
		locks = ulid_add_tree_locks(locks, lfirst_oid(cell),
									AccessExclusiveLock);

	/* A referring table loses a constraint, and its rows are read. */
	foreach(cell, referring)
	{
		locks = ulid_add_lock(locks, lfirst_oid(cell), AccessExclusiveLock);
		locks = ulid_add_tree_locks(locks, lfirst_oid(cell), AccessShareLock);
	}
	return locks;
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
		Form_pg_constraint form = lfirst(cell);
		UlidForeignKey *key = ulid_foreign_key(form->oid);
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
