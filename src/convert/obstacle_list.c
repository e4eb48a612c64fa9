/*
 * obstacle_list.c
 *	  Collect a conversion's obstacles, and name each of them once.
 *
 * An obstacle is named as the object that the user has to drop or change: a
 * view however many columns it uses, and a partitioned table's index without
 * its copies.
 */
#include "postgres.h"

#include "catalog/objectaddress.h"
#include "catalog/pg_class.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_trigger.h"
#include "rewrite/rewriteSupport.h"

#include "convert/obstacles.h"

typedef struct Obstacle
{
	const char *object;			/* "view public.report" */
	const char *reason;			/* "uses column id of table public.orders" */
} Obstacle;

void
ulid_add_obstacle(UlidObstacleSearch *search, const char *object, const char *reason)
{
	Obstacle   *obstacle = palloc(sizeof(Obstacle));

	obstacle->object = object;
	obstacle->reason = reason;
	search->obstacles = lappend(search->obstacles, obstacle);
}

/* Describes an object as the server does, such as "view public.report". */
char *
ulid_object_title(Oid catalog, Oid oid)
{
	ObjectAddress object;

	ObjectAddressSet(object, catalog, oid);
	return getObjectDescription(&object, false);
}

char *
ulid_column_title(Oid relid, int attnum)
{
	ObjectAddress object;

	ObjectAddressSubSet(object, RelationRelationId, relid, attnum);
	return getObjectDescription(&object, false);
}

/* Describes a column by the table in which it can be altered. */
char *
ulid_original_column_title(Oid relid, int attnum)
{
	UlidColumnKey original = ulid_original_column(relid, (AttrNumber) attnum);

	return ulid_column_title(original.relid, original.attnum);
}

char *
ulid_index_title(Oid index)
{
	return ulid_object_title(RelationRelationId, ulid_original_index(index));
}

/* Describes a column of the table that is being searched. */
char *
ulid_own_column_title(const UlidObstacleSearch *search, int attnum)
{
	return ulid_original_column_title(search->table->relid, attnum);
}

/* A view is known to users by its own name, and not by that of its rule. */
static char *
describe_rule(Oid oid)
{
	List	   *rows = ulid_rows_of(RewriteRelationId, RewriteOidIndexId,
									Anum_pg_rewrite_oid, oid);
	Form_pg_rewrite rule;

	if (rows == NIL)
		elog(ERROR, "could not find rule %u", oid);

	rule = (Form_pg_rewrite) GETSTRUCT((HeapTuple) linitial(rows));
	if (strcmp(NameStr(rule->rulename), ViewSelectRuleName) == 0)
		return ulid_object_title(RelationRelationId, rule->ev_class);
	return ulid_object_title(RewriteRelationId, oid);
}

/* A partition's copy of a trigger can only be dropped with its original. */
static char *
describe_trigger(Oid oid)
{
	return ulid_object_title(TriggerRelationId, ulid_original_trigger(oid)->oid);
}

/* Describes the object that a row of pg_depend says is dependent. */
char *
ulid_dependent_title(Form_pg_depend use)
{
	if (use->classid == RewriteRelationId)
		return describe_rule(use->objid);
	if (use->classid == TriggerRelationId)
		return describe_trigger(use->objid);
	return ulid_object_title(use->classid, use->objid);
}

static int
compare_obstacles(const ListCell *a, const ListCell *b)
{
	const Obstacle *first = lfirst(a);
	const Obstacle *second = lfirst(b);
	int			order = strcmp(first->object, second->object);

	if (order != 0)
		return order;
	return strcmp(first->reason, second->reason);
}

/* Returns a line for each object, with the first of its reasons. */
List *
ulid_obstacle_lines(List *obstacles)
{
	const char *previous = "";
	List	   *lines = NIL;
	ListCell   *cell;

	list_sort(obstacles, compare_obstacles);
	foreach(cell, obstacles)
	{
		Obstacle   *obstacle = lfirst(cell);

		if (strcmp(obstacle->object, previous) != 0)
			ulid_add_line(&lines, "%s %s", obstacle->object, obstacle->reason);
		previous = obstacle->object;
	}
	return lines;
}
