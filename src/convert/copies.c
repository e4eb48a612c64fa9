/*
 * copies.c
 *	  Which indexes and constraints the script makes again, and in what order.
 *
 * ALTER COLUMN ... TYPE rebuilds the indexes and checks of a plain table well.
 * Two things it does not do.  It cannot change both ends of a foreign key at
 * once.  And in a family of tables it makes each child's indexes and
 * constraints afresh from the parent's, so a partition's own names, options and
 * comments are lost.
 *
 * The script therefore drops those first and creates them afterwards, children
 * before their parents.  It relies on this behaviour of the server: when an
 * index or a constraint is added to a parent, a child that has a matching one
 * already keeps it, and it becomes the child's copy of the parent's.
 */
#include "postgres.h"

#include "catalog/index.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "commands/comment.h"
#include "utils/lsyscache.h"

#include "convert/convert.h"

/* Counts the generations above a table, so a table with no parent has 0. */
static int
depth_of(Oid table)
{
	List	   *parents = ulid_parents(table);
	int			depth = 0;
	ListCell   *cell;

	foreach(cell, parents)
	{
		int			parent_depth = depth_of(lfirst_oid(cell));

		depth = Max(depth, parent_depth + 1);
	}
	return depth;
}

static bool
has_family(Oid table)
{
	return has_subclass(table) || has_superclass(table);
}

static UlidCopy *
make_copy(Oid oid, Oid table)
{
	UlidCopy   *copy = palloc0(sizeof(UlidCopy));

	copy->oid = oid;
	copy->table = table;
	copy->depth = depth_of(table);
	return copy;
}

static int
compare_oids(Oid a, Oid b)
{
	if (a < b)
		return -1;
	if (a > b)
		return 1;
	return 0;
}

/*
 * Sorts objects into the order in which they must be created.
 *
 * A parent adopts the first matching object that it finds free in a partition.
 * Suppose that a partition has two like indexes, of which one is a copy of the
 * parent's and one its own.  The copy must be there when the parent's is made,
 * and the other must not, or the parent might adopt the wrong one.  So each
 * original follows its own copies, and originals go from the top down.
 */
static int
compare_copies(const ListCell *a, const ListCell *b)
{
	const UlidCopy *first = lfirst(a);
	const UlidCopy *second = lfirst(b);

	if (first->original_depth != second->original_depth)
		return first->original_depth - second->original_depth;
	if (first->original != second->original)
		return compare_oids(first->original, second->original);
	if (first->depth != second->depth)
		return second->depth - first->depth;
	return compare_oids(first->oid, second->oid);
}

/* Returns the index that the user made, of which a partition's is a copy. */
Oid
ulid_original_index(Oid index)
{
	List	   *ancestors;

	if (!get_rel_relispartition(index))
		return index;
	ancestors = get_partition_ancestors(index);
	return llast_oid(ancestors);
}

/* Returns a UlidCopy for each index on a table with a parent or a child. */
List *
ulid_indexes_to_rebuild(const UlidConversion *conversion)
{
	List	   *copies = NIL;
	ListCell   *cell;

	foreach(cell, conversion->indexes)
	{
		Oid			index = lfirst_oid(cell);
		Oid			table = IndexGetRelation(index, false);
		UlidCopy   *copy;
		Oid			original_table;

		if (!has_family(table))
			continue;

		copy = make_copy(index, table);
		copy->original = ulid_original_index(index);
		original_table = IndexGetRelation(copy->original, false);
		copy->original_depth = depth_of(original_table);
		copies = lappend(copies, copy);
	}
	list_sort(copies, compare_copies);
	return copies;
}

/*
 * Would the server make this constraint again just as it is, when the parent's
 * constraint is added?  If so, the script need not mention it.
 */
static bool
is_plain_copy(Form_pg_constraint copy, Oid parent_oid)
{
	Form_pg_constraint parent;

	if (!OidIsValid(parent_oid))
		return false;

	parent = ULID_FORM(pg_constraint, CONSTROID, parent_oid);
	if (strcmp(NameStr(copy->conname), NameStr(parent->conname)) != 0)
		return false;
	if (copy->convalidated != parent->convalidated)
		return false;
#if PG_VERSION_NUM >= 180000
	if (copy->conenforced != parent->conenforced)
		return false;
#endif
	return GetComment(copy->oid, ConstraintRelationId, 0) == NULL;
}

/* Is this check just what one of its table's parents would hand down? */
static bool
is_plainly_inherited(Form_pg_constraint check)
{
	List	   *parents = ulid_parents(check->conrelid);
	const char *name = NameStr(check->conname);
	ListCell   *cell;

	foreach(cell, parents)
	{
		Oid			parent;

		parent = get_relation_constraint_oid(lfirst_oid(cell), name, true);
		if (is_plain_copy(check, parent))
			return true;
	}
	return false;
}

/*
 * Is this a CHECK or NOT NULL constraint of a child by INHERITS, which neither
 * the server nor the script would make again as it is?
 */
bool
ulid_is_lost_copy(Form_pg_constraint check)
{
	if (check->conislocal || get_rel_relispartition(check->conrelid))
		return false;
	return !is_plainly_inherited(check);
}

/* Must the script itself add this CHECK or NOT NULL constraint again? */
static bool
must_rebuild_check(Form_pg_constraint check)
{
	Oid			table = check->conrelid;

	if (check->conislocal)
		return has_family(table);

	/*
	 * A child by INHERITS would keep a constraint that was added to it as its
	 * own, even after the parent's was dropped.  A partition does not.
	 */
	if (!get_rel_relispartition(table))
		return false;
	return !is_plainly_inherited(check);
}

/*
 * Returns a UlidCopy for each CHECK and NOT NULL constraint to add again.  The
 * server matches these by name or by column, so no parent can adopt the wrong
 * one.  They are given no original, and are simply sorted children first.
 */
List *
ulid_checks_to_rebuild(const UlidConversion *conversion)
{
	List	   *copies = NIL;
	ListCell   *cell;

	foreach(cell, conversion->checks)
	{
		Oid			oid = lfirst_oid(cell);
		Form_pg_constraint check = ULID_FORM(pg_constraint, CONSTROID, oid);

		if (must_rebuild_check(check))
			copies = lappend(copies, make_copy(oid, check->conrelid));
	}
	list_sort(copies, compare_copies);
	return copies;
}

/*
 * Returns a UlidCopy for each foreign key to add again: those that the user
 * made, and those copies that differ from what the server would make.
 */
List *
ulid_foreign_keys_to_rebuild(const UlidConversion *conversion)
{
	List	   *copies = NIL;
	ListCell   *cell;

	foreach(cell, conversion->foreign_keys)
	{
		Oid			oid = lfirst_oid(cell);
		Form_pg_constraint key = ULID_FORM(pg_constraint, CONSTROID, oid);
		Form_pg_constraint original = ulid_original_key(key);
		UlidCopy   *copy;

		/*
		 * A key that refers to a partitioned table also has a copy for each
		 * of that table's partitions.  Only the server can make those.
		 */
		if (key->confrelid != original->confrelid)
			continue;
		if (is_plain_copy(key, key->conparentid))
			continue;

		copy = make_copy(oid, key->conrelid);
		copy->original = original->oid;
		copy->original_depth = depth_of(original->conrelid);
		copies = lappend(copies, copy);
	}
	list_sort(copies, compare_copies);
	return copies;
}
