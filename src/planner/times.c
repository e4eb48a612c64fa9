/*
 * times.c
 *	  Say whether an expression is a time of one of a relation's ids.
 *
 * These are:
 *
 *		id::timestamptz, id::timestamp and ulid_epoch_ms(id)
 *		a stored generated column whose expression is one of those
 *		either of these with a precision of 3 or more
 *		the day of such a time: time::date or (time AT TIME ZONE zone)::date
 */
#include "postgres.h"

#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "catalog.h"
#include "planner/planner.h"

/* The parts of an expression that is written like a time */
typedef struct Shape
{
	Var		   *column;			/* the id if it is cast, or else any column */
	bool		is_cast;
	Oid			cast_type;
	bool		is_day;
	Node	   *zone;			/* what follows AT TIME ZONE, or NULL */
} Shape;

/* Returns the table or UNION ALL that a relation is a member of, or NULL. */
RelOptInfo *
ulid_parent_of(PlannerInfo *root, const RelOptInfo *rel)
{
	AppendRelInfo *link;

	if (root->append_rel_array == NULL)
		return NULL;
	link = root->append_rel_array[rel->relid];
	if (link == NULL)
		return NULL;
	return root->simple_rel_array[link->parent_relid];
}

Oid
ulid_table_oid(PlannerInfo *root, const RelOptInfo *rel)
{
	Assert(rel->rtekind == RTE_RELATION);
	return planner_rt_fetch(rel->relid, root)->relid;
}

/*
 * Looks through what leaves a time as it is.  That includes the placeholders in
 * which the server wraps a view's columns under grouping sets or an outer join.
 */
static Node *
unwrap(Node *node)
{
	node = ulid_strip_precision(node);
	while (IsA(node, PlaceHolderVar))
		node = ulid_strip_precision((Node *) ((PlaceHolderVar *) node)->phexpr);
	return node;
}

/* Takes an expression apart from the outside in, without any look-up. */
static bool
read_shape(Node *node, Shape *shape)
{
	memset(shape, 0, sizeof(Shape));
	node = unwrap(node);

	if (ulid_is_call_of(node, F_DATE_TIMESTAMPTZ) ||
		ulid_is_call_of(node, F_DATE_TIMESTAMP))
	{
		shape->is_day = true;
		node = unwrap(linitial(((FuncExpr *) node)->args));

		if (ulid_is_call_of(node, F_TIMEZONE_TEXT_TIMESTAMPTZ))
		{
			shape->zone = linitial(((FuncExpr *) node)->args);
			node = unwrap(lsecond(((FuncExpr *) node)->args));
		}
	}

	if (IsA(node, Var))
		shape->column = (Var *) node;
	else
	{
		shape->is_cast = true;
		shape->column = ulid_read_cast(node, &shape->cast_type);
	}
	return shape->column != NULL;
}

/*
 * If an expression is written like a time, returns the one column in it.
 * Otherwise returns NULL.
 */
Var *
ulid_column_in_time(Node *node)
{
	Shape		shape;

	if (!read_shape(node, &shape))
		return NULL;
	return shape.column;
}

static bool
has_btree_on_ulid(const RelOptInfo *rel)
{
	ListCell   *cell;

	foreach(cell, rel->indexlist)
	{
		const IndexOptInfo *index = lfirst(cell);

		if (index->relam != BTREE_AM_OID)
			continue;
		for (int i = 0; i < index->nkeycolumns; i++)
		{
			if (index->opcintype[i] == ulid_objects.ulid)
				return true;
		}
	}
	return false;
}

static bool
is_partitioned_on_ulid(const RelOptInfo *rel)
{
	if (rel->part_scheme == NULL)
		return false;
	for (int i = 0; i < rel->part_scheme->partnatts; i++)
	{
		if (rel->part_scheme->partopcintype[i] == ulid_objects.ulid)
			return true;
	}
	return false;
}

/*
 * Does the server load our library when it plans any query on this table?
 *
 * A query on a generated column names nothing of ours.  If our hooks served it
 * only when something earlier had loaded them, its plan would depend on what
 * the session did before.  The server calls our code to read a btree's options,
 * a partition key, or the expression of a statistics object.
 */
static bool
loads_library(PlannerInfo *root, const RelOptInfo *rel)
{
	while (rel != NULL && rel->rtekind == RTE_RELATION)
	{
		if (has_btree_on_ulid(rel) || is_partitioned_on_ulid(rel))
			return true;
		if (ulid_table(ulid_table_oid(root, rel)).has_statistics)
			return true;
		rel = ulid_parent_of(root, rel);
	}
	return false;
}

/*
 * May the user read this column?  A query on created_at needs no privilege on
 * the id, but rows that came in the order of their ids would tell of those.
 */
static bool
may_read(PlannerInfo *root, const RelOptInfo *rel, AttrNumber attnum)
{
	RelOptInfo *parent = ulid_parent_of(root, rel);
	Oid			user = rel->userid;
	Oid			table;

	/* Only the privileges of the table that the query names count. */
	if (parent != NULL && parent->rtekind == RTE_RELATION)
	{
		AppendRelInfo *link = root->append_rel_array[rel->relid];
		AttrNumber	in_parent = link->parent_colnos[attnum - 1];

		if (in_parent == InvalidAttrNumber)
			return false;
		return may_read(root, parent, in_parent);
	}

	/* Unless it is a view's owner that counts, the plan is for this role. */
	if (!OidIsValid(user))
	{
		user = GetUserId();
		root->glob->dependsOnRole = true;
	}

	table = ulid_table_oid(root, rel);
	return pg_class_aclcheck(table, user, ACL_SELECT) == ACLCHECK_OK ||
		pg_attribute_aclcheck(table, attnum, user, ACL_SELECT) == ACLCHECK_OK;
}

/*
 * Does an ancestor of a table have this column as an ordinary one?  An UPDATE of
 * that ancestor stores any value in the table's generated column.
 *
 * A change to a grandparent need not invalidate the table.  So the answer is not
 * cached, and the plan is made to depend on each ancestor.
 */
static bool
is_plain_in_ancestor(PlannerInfo *root, Oid relid, const char *column)
{
	ListCell   *cell;

	check_stack_depth();
	foreach(cell, ulid_parents(relid))
	{
		Oid			parent = lfirst_oid(cell);
		AttrNumber	attnum = get_attnum(parent, column);

		root->glob->relationOids = lappend_oid(root->glob->relationOids, parent);
		if (attnum == InvalidAttrNumber)
			continue;
		if (!get_attgenerated(parent, attnum) || is_plain_in_ancestor(root, parent, column))
			return true;
	}
	return false;
}

/* If the column is a generated time that may be used, fills in *time. */
static bool
read_generated_column(PlannerInfo *root, RelOptInfo *rel, const Var *column,
					  UlidTime *time)
{
	Oid			relid = ulid_table_oid(root, rel);
	UlidStored	stored;

	if (!ulid_find_stored(relid, column->varattno, &stored))
		return false;
	if (!loads_library(root, rel) || !may_read(root, rel, stored.id))
		return false;
	if (stored.ask_parents &&
		is_plain_in_ancestor(root, relid, get_attname(relid, stored.attnum, false)))
		return false;

	time->stored = stored.attnum;
	time->type = stored.type;
	time->id = makeVar(column->varno, stored.id, get_atttype(relid, stored.id),
					   -1, InvalidOid, 0);
	return true;
}

/* A day's bounds are worked out before the scan, so its zone has to be too. */
static bool
is_usable_zone(Node *zone)
{
	return !contain_var_clause(zone) && !contain_volatile_functions(zone) &&
		!contain_subplans(zone);
}

/* Returns the zone in which a plain cast to date reads a time of this type. */
static Expr *
implied_zone(Oid type)
{
	const char *name = "";

	/* "UTC" would be an abbreviation, whose meaning the session can change. */
	if (type == TIMESTAMPOID)
		name = "Etc/UTC";
	return (Expr *) makeConst(TEXTOID, -1, get_typcollation(TEXTOID), -1,
							  CStringGetTextDatum(name), false, false);
}

static Oid
id_type_of(const Var *id)
{
	if (id->vartype != ulid_objects.ulid && getBaseType(id->vartype) == UUIDOID)
		return UUIDOID;
	return ulid_objects.ulid;
}

/*
 * Returns the time that an expression is of one of the table's ids, or NULL.
 * Its column must be the table's.  The result points into the expression, which
 * the server must not change.
 */
UlidTime *
ulid_read_time(PlannerInfo *root, RelOptInfo *rel, Node *node)
{
	UlidTime	time = {.expr = (Expr *) node};
	Shape		shape;

	if (!read_shape(node, &shape))
		return NULL;
	if (shape.zone != NULL && !is_usable_zone(shape.zone))
		return NULL;

	Assert(shape.column->varno == (int) rel->relid);

	if (shape.is_cast)
	{
		time.id = shape.column;
		time.type = shape.cast_type;
	}
	else if (!read_generated_column(root, rel, shape.column, &time))
		return NULL;
	time.id_type = id_type_of(time.id);

	if (!ulid_may_call_functions(root))
		return NULL;

	/* A superuser can add a cast that calls the milliseconds a timestamp. */
	if (time.type == INT8OID && getBaseType(exprType(node)) != INT8OID)
		return NULL;

	if (shape.is_day)
	{
		time.zone = (Expr *) shape.zone;
		if (time.zone == NULL)
			time.zone = implied_zone(time.type);
		time.type = DATEOID;
	}
	return ULID_COPY(&time);
}
