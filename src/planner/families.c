/*
 * families.c
 *	  Whether all partitions of a table generate a time as the table does.
 *
 * A partition can have another expression for a generated column than its
 * parent.  Its created_at then says nothing of its ids, and to skip it by that
 * would lose rows.  So every partition is checked before any is skipped.
 *
 * The check reads only the catalogs, since a partition that is going to be
 * skipped must not be locked.  That is slow for a thousand partitions, so the
 * answer is kept until one of them changes.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "catalog.h"
#include "planner/planner.h"

/* The answer for one generated column of one partitioned table */
typedef struct Family
{
	List	   *members;		/* the table's OID, and then its partitions' */
	AttrNumber	attnum;
	bool		agrees;
} Family;

/* The numbers that the time and the id have in one member */
typedef struct MemberColumns
{
	Oid			relid;
	AttrNumber	time;
	AttrNumber	id;
} MemberColumns;

static List *families;
static uint64 invalidations;

/* The server passes InvalidOid when any table may have changed. */
static void
forget_families(Datum arg, Oid relid)
{
	ListCell   *cell;

	invalidations++;
	foreach(cell, families)
	{
		Family	   *family = lfirst(cell);

		if (!OidIsValid(relid) || list_member_oid(family->members, relid))
		{
			list_free(family->members);
			pfree(family);
			families = foreach_delete_current(families, cell);
		}
	}
}

/*
 * Adds the partitions at every level below a table to *members.  Returns false
 * on meeting a foreign one, whose generated columns nobody checks.
 */
static bool
collect_partitions(Oid parent, List **members)
{
	List	   *links = ulid_rows_of(InheritsRelationId, InheritsParentIndexId,
									 Anum_pg_inherits_inhparent, parent);
	ListCell   *cell;

	check_stack_depth();
	foreach(cell, links)
	{
		HeapTuple	link = lfirst(cell);
		Oid			relid = ((Form_pg_inherits) GETSTRUCT(link))->inhrelid;
		char		kind = get_rel_relkind(relid);

		*members = lappend_oid(*members, relid);
		if (kind == RELKIND_FOREIGN_TABLE)
			return false;
		if (kind == RELKIND_PARTITIONED_TABLE &&
			!collect_partitions(relid, members))
			return false;
	}
	return true;
}

/* Makes a key that finds the catalog rows with any value of an array. */
static void
search_for_any(ScanKey key, AttrNumber column, Oid equality, ArrayType *values)
{
	ScanKeyInit(key, column, BTEqualStrategyNumber, equality,
				PointerGetDatum(values));
	key->sk_flags = SK_SEARCHARRAY;
}

static ArrayType *
array_of_oids(List *oids)
{
	int			count = list_length(oids);
	Datum	   *values = palloc(count * sizeof(Datum));

	for (int i = 0; i < count; i++)
		values[i] = ObjectIdGetDatum(list_nth_oid(oids, i));
	return construct_array(values, count, OIDOID, sizeof(Oid), true, TYPALIGN_INT);
}

/*
 * Finds the two named columns in each of the tables, with one scan of
 * pg_attribute.  Returns MemberColumns in the order of the tables' OIDs.
 */
static List *
find_columns(ArrayType *relids, const char *time_name, const char *id_name)
{
	Datum		names[2];
	ScanKeyData keys[2];
	MemberColumns *member = NULL;
	List	   *members = NIL;
	List	   *rows;
	ListCell   *cell;

	names[0] = DirectFunctionCall1(namein, CStringGetDatum(time_name));
	names[1] = DirectFunctionCall1(namein, CStringGetDatum(id_name));
	search_for_any(&keys[0], Anum_pg_attribute_attrelid, F_OIDEQ, relids);
	search_for_any(&keys[1], Anum_pg_attribute_attname, F_NAMEEQ,
				   construct_array(names, 2, NAMEOID, NAMEDATALEN, false, TYPALIGN_CHAR));
	rows = ulid_scan_catalog(AttributeRelationId, AttributeRelidNameIndexId, 2, keys);

	foreach(cell, rows)
	{
		HeapTuple	row = lfirst(cell);
		Form_pg_attribute column = (Form_pg_attribute) GETSTRUCT(row);

		if (member == NULL || member->relid != column->attrelid)
		{
			member = palloc0(sizeof(MemberColumns));
			member->relid = column->attrelid;
			members = lappend(members, member);
		}
		if (strcmp(NameStr(column->attname), time_name) == 0)
			member->time = column->attnum;
		else
			member->id = column->attnum;
	}
	return members;
}

/*
 * Counts the members, from the first, whose time is generated from their id.
 * The rows of pg_attrdef come in the order of their tables, as the members do,
 * so the two lists are read side by side.
 */
static int
count_generated(List *members, List *defaults)
{
	Relation	catalog = table_open(AttrDefaultRelationId, AccessShareLock);
	const char *last_expression = "";
	Var		   *source = NULL;
	int			count = 0;
	ListCell   *cell;

	foreach(cell, defaults)
	{
		HeapTuple	row = lfirst(cell);
		Form_pg_attrdef form = (Form_pg_attrdef) GETSTRUCT(row);
		const MemberColumns *member;
		char	   *expression;
		Oid			type;

		if (count == list_length(members))
			break;
		member = list_nth(members, count);
		if (form->adrelid != member->relid || form->adnum != member->time)
			continue;

		/* Most expressions are the same as the last, and parsing is slow. */
		expression = ulid_default_text(catalog, row);
		if (strcmp(expression, last_expression) == 0)
			pfree(expression);
		else
		{
			source = ulid_read_generation(stringToNode(expression), &type);
			last_expression = expression;
		}

		if (source == NULL || source->varattno != member->id)
			break;
		count++;
	}
	table_close(catalog, AccessShareLock);
	return count;
}

/*
 * Is the one column generated from the other in all these tables?  One of them
 * may be dropped meanwhile, which makes the answer false and raises no error.
 */
static bool
all_generate(List *relids, const char *time_name, const char *id_name)
{
	ArrayType  *array = array_of_oids(relids);
	List	   *members = find_columns(array, time_name, id_name);
	List	   *defaults;
	ScanKeyData key;

	search_for_any(&key, Anum_pg_attrdef_adrelid, F_OIDEQ, array);
	defaults = ulid_scan_catalog(AttrDefaultRelationId, AttrDefaultIndexId, 1, &key);
	return count_generated(members, defaults) == list_length(relids);
}

static const Family *
find_family(Oid relid, AttrNumber attnum)
{
	ListCell   *cell;

	foreach(cell, families)
	{
		const Family *family = lfirst(cell);

		if (linitial_oid(family->members) == relid && family->attnum == attnum)
			return family;
	}
	return NULL;
}

static void
remember_family(const Family *family)
{
	MemoryContext caller = MemoryContextSwitchTo(CacheMemoryContext);
	Family	   *copy = ULID_COPY(family);

	copy->members = list_copy(family->members);
	families = lappend(families, copy);
	MemoryContextSwitchTo(caller);
}

/* Works out the answer, and keeps it unless something changed meanwhile. */
static Family *
read_family(Oid relid, AttrNumber attnum, AttrNumber id)
{
	static bool registered;
	Family	   *family = palloc0(sizeof(Family));
	uint64		before = invalidations;

	if (!registered)
	{
		CacheRegisterRelcacheCallback(forget_families, 0);
		registered = true;
	}

	family->members = list_make1_oid(relid);
	family->attnum = attnum;
	if (collect_partitions(relid, &family->members))
		family->agrees = all_generate(family->members,
									  get_attname(relid, attnum, false),
									  get_attname(relid, id, false));

	if (invalidations == before)
		remember_family(family);
	return family;
}

/*
 * Column "attnum" of a table is generated from column "id".  Is it in every
 * partition too?
 *
 * The plan is made to depend on all the partitions, even those that it skips,
 * so that a cached plan is made again when one gets another expression.
 */
bool
ulid_partitions_agree(PlannerInfo *root, Oid relid, AttrNumber attnum,
					  AttrNumber id)
{
	PlannerGlobal *glob = root->glob;
	const Family *family;

	/* A partition can be altered under no lock that this query has taken. */
	AcceptInvalidationMessages();

	family = find_family(relid, attnum);
	if (family == NULL)
		family = read_family(relid, attnum, id);

	glob->relationOids = list_concat(glob->relationOids, family->members);
	return family->agrees;
}
