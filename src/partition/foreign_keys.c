/*
 * foreign_keys.c
 *	  The foreign keys of a table, and the locks that they bring with them.
 *
 * A key between partitioned tables has many rows in pg_constraint.  Besides the
 * one that the user made, there is a copy for each partition at either end,
 * whose conparentid names the row that it was copied from.
 */
#include "postgres.h"

#include "catalog/pg_class.h"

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

	foreach(cell, ulid_dependents(RelationRelationId, relid))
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
 * keys.  See CloneFkReferencing() and CloneFkReferenced() in the server.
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
