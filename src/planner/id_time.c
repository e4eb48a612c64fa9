/*
 * id_time.c
 *	  The one place that knows what a time of an id is.
 *
 *		id::timestamptz, id::timestamp, ulid_epoch_ms(id)
 *		either cast with a precision of 3 or more; a lower one rounds
 *		a stored generated column whose expression is one of those
 *
 * The id is a ulid column, or a uuid column that is cast to ulid.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "catalog/pg_am.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/paths.h"
#include "parser/parsetree.h"
#include "utils/acl.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"

#include "planner/id_time.h"
#include "time/milliseconds.h"

#define MILLISECOND_DIGITS 3

/*
 * Look through what leaves a value as it is: a domain, or the cast from uuid.  A
 * view's columns are also wrapped in placeholders if the query has grouping sets.
 */
static Node *
unwrap(Node *node, Index relid)
{
	for (;;)
	{
		PlaceHolderVar *placeholder = (PlaceHolderVar *) node;

		if (IsA(node, RelabelType))
			node = (Node *) ((RelabelType *) node)->arg;
		else if (IsA(node, CoerceToDomain))
			node = (Node *) ((CoerceToDomain *) node)->arg;
		else if (IsA(node, PlaceHolderVar) && bms_is_member((int) relid, placeholder->phrels) &&
				 bms_is_empty(ulid_nulling_joins(placeholder)))
			node = (Node *) placeholder->phexpr;
		else
			return node;
	}
}

/* And through a precision that loses nothing */
static Node *
unwrap_time(Node *node, Index relid)
{
	FuncExpr   *call = (FuncExpr *) unwrap(node, relid);
	Const	   *digits;

	if (!IsA(call, FuncExpr) || (call->funcid != F_TIMESTAMP_TIMESTAMP_INT4 && call->funcid != F_TIMESTAMPTZ_TIMESTAMPTZ_INT4))
		return (Node *) call;
	digits = lsecond(call->args);
	if (!IsA(digits, Const) || digits->constisnull || DatumGetInt32(digits->constvalue) < MILLISECOND_DIGITS)
		return (Node *) call;
	return unwrap_time(linitial(call->args), relid);
}

/* The column of this relation that an expression is, or NULL */
Var *
ulid_column_under(Node *node, Index relid)
{
	Var		   *var = (Var *) unwrap(node, relid);

	return IsA(var, Var) && var->varno == (int) relid && var->varlevelsup == 0 && var->varattno > 0 ? var : NULL;
}

static bool
is_of_type(Node *node, Oid type)
{
	return exprType(node) == type || getBaseType(exprType(node)) == type;
}

/* The forms that name the id.  These need no planner, and so serve catalogs too. */
bool
ulid_read_cast(Node *node, Index relid, UlidTime *time)
{
	FuncExpr   *call = (FuncExpr *) unwrap_time(node, relid);
	PGFunction	function;

	/*
	 * A cast's support function loads the library.  Under a catalog at 1.0
	 * there is none, and plans must not depend on what else has loaded it.
	 */
	if (!IsA(call, FuncExpr) || call->funcid < FirstNormalObjectId || list_length(call->args) != 1 ||
		!OidIsValid(get_func_support(call->funcid)))
		return false;
	function = ulid_function_address(call->funcid);
	if (function != ulid_to_timestamptz && function != ulid_epoch_ms)
		return false;

	*time = (UlidTime)
	{
		.expr = node,
			.type = call->funcresulttype,
			.id = ulid_column_under(linitial(call->args), relid),
			.ulid = getBaseType(exprType(linitial(call->args))),
			.schema = get_func_namespace(call->funcid)
	};
	return time->id != NULL && is_of_type(node, time->type) &&
		(is_of_type((Node *) time->id, time->ulid) || is_of_type((Node *) time->id, UUIDOID));
}

/* The table or the UNION ALL that a relation is a member of, or NULL */
RelOptInfo *
ulid_parent_of(PlannerInfo *root, const RelOptInfo *rel)
{
	AppendRelInfo *link = root->append_rel_array ? root->append_rel_array[rel->relid] : NULL;

	return link ? root->simple_rel_array[link->parent_relid] : NULL;
}

static RelOptInfo *
parent_table(PlannerInfo *root, const RelOptInfo *rel)
{
	RelOptInfo *parent = ulid_parent_of(root, rel);

	return parent != NULL && parent->rtekind == RTE_RELATION ? parent : NULL;
}

static Oid
oid_of(PlannerInfo *root, const RelOptInfo *rel)
{
	return planner_rt_fetch(rel->relid, root)->relid;
}

/*
 * A query on a stored column names nothing of ours.  Plans must not depend on
 * what the session did before, so the server must load the library by opening
 * the table: for a btree's options, a partition key, or a statistics object.
 */
static bool
loads_library(PlannerInfo *root, const RelOptInfo *rel, Oid ulid)
{
	ListCell   *cell;

	if (rel == NULL)
		return false;
	foreach(cell, rel->indexlist)
	{
		IndexOptInfo *index = lfirst(cell);

		for (int i = 0; i < index->nkeycolumns && index->relam == BTREE_AM_OID; i++)
		{
			if (index->opcintype[i] == ulid && OidIsValid(get_opfamily_proc(index->opfamily[i], ulid, ulid, BTOPTIONS_PROC)))
				return true;
		}
	}
	for (int i = 0; rel->part_scheme != NULL && i < rel->part_scheme->partnatts; i++)
	{
		if (rel->part_scheme->partopcintype[i] == ulid)
			return true;
	}
	return ulid_table(oid_of(root, rel)).has_statistics || loads_library(root, parent_table(root, rel), ulid);
}

/* Rows that come in the order of their ids would tell of ids that are hidden. */
static bool
may_read(PlannerInfo *root, const RelOptInfo *rel, AttrNumber attnum)
{
	Oid			table = oid_of(root, rel);
	Oid			user = OidIsValid(rel->userid) ? rel->userid : GetUserId();
	RelOptInfo *parent = parent_table(root, rel);

	/* Only the privileges of the table that was named count. */
	if (parent != NULL)
	{
		attnum = get_attnum(oid_of(root, parent), get_attname(table, attnum, false));
		return attnum != InvalidAttrNumber && may_read(root, parent, attnum);
	}
	root->glob->dependsOnRole |= !OidIsValid(rel->userid);
	return pg_class_aclcheck(table, user, ACL_SELECT) == ACLCHECK_OK ||
		pg_attribute_aclcheck(table, attnum, user, ACL_SELECT) == ACLCHECK_OK;
}

/* Another column of the same relation, which the same outer joins make NULL */
static Var *
sibling(const Var *var, Oid table, AttrNumber attnum)
{
	Var		   *result = copyObject(unconstify(Var *, var));

	result->varnosyn = result->varno;
	result->varattno = result->varattnosyn = attnum;
	get_atttypetypmodcoll(table, attnum, &result->vartype, &result->vartypmod, &result->varcollid);
	return result;
}

static bool
read_stored(PlannerInfo *root, RelOptInfo *rel, Node *node, UlidTime *time)
{
	Var		   *var = ulid_column_under(unwrap_time(node, rel->relid), rel->relid);
	Oid			relid = oid_of(root, rel);
	UlidTable	table;
	const UlidStoredTime *stored = NULL;

	if (var == NULL || get_attgenerated(relid, var->varattno) != ATTRIBUTE_GENERATED_STORED)
		return false;

	/* A child can be altered under no lock of ours. */
	if (planner_rt_fetch(rel->relid, root)->inh)
		AcceptInvalidationMessages();
	table = ulid_table(relid);
	for (int i = 0; i < table.nstored; i++)
	{
		if (table.stored[i].attnum == var->varattno)
			stored = &table.stored[i];
	}
	if (stored == NULL || !table.children_agree)
		return false;

	/* The plan now rests on every child, even on those that it prunes. */
	if (table.descendants != NIL && !list_member_oid(root->glob->relationOids, relid))
		root->glob->relationOids = list_concat(lcons_oid(relid, root->glob->relationOids), table.descendants);

	*time = (UlidTime)
	{
		node, stored->type, sibling(var, relid, stored->id), stored->ulid, stored->schema
	};
	return is_of_type(node, stored->type) && loads_library(root, rel, stored->ulid) && may_read(root, rel, stored->id);
}

/* Is the expression a time of one of this relation's ids? */
bool
ulid_time_of(PlannerInfo *root, RelOptInfo *rel, Node *node, UlidTime *time)
{
	Oid			type = exprType(node);

	if (rel->rtekind != RTE_RELATION ||
		(type != TIMESTAMPTZOID && type != TIMESTAMPOID && type != INT8OID && type < FirstNormalObjectId))
		return false;
	return (!IsA(node, Var) && ulid_read_cast(node, rel->relid, time)) ||
		(ulid_columns(oid_of(root, rel)).has_stored && read_stored(root, rel, node, time));
}

/* A child has just been locked, and may have changed while we waited. */
void
ulid_recheck_child(PlannerInfo *root, const RelOptInfo *rel)
{
	RelOptInfo *parent = parent_table(root, rel);

	if (parent != NULL && list_member_oid(root->glob->relationOids, oid_of(root, parent)) &&
		!ulid_table(oid_of(root, parent)).children_agree)
		ereport(ERROR,
				(errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				 errmsg("a generated column of a child of table \"%s\" was changed concurrently", get_rel_name(oid_of(root, parent))),
				 errhint("Run the statement again.")));
}

static List *
members_for(EquivalenceClass *class, const RelOptInfo *rel)
{
#if PG_VERSION_NUM >= 180000
	/* A child's members are kept apart. */
	if (IS_OTHER_REL(rel))
		return (int) rel->relid < class->ec_childmembers_size ? class->ec_childmembers[rel->relid] : NIL;
#endif
	return class->ec_members;
}

/* A UlidTime for each that the query sorts, groups or joins by */
List *
ulid_times_in_classes(PlannerInfo *root, RelOptInfo *rel)
{
	List	   *times = NIL;
	int			i = -1;

	while ((i = bms_next_member(rel->eclass_indexes, i)) >= 0)
	{
		ListCell   *cell;

		foreach(cell, members_for(list_nth(root->eq_classes, i), rel))
		{
			EquivalenceMember *member = lfirst(cell);
			UlidTime	time;

			if (bms_equal(member->em_relids, rel->relids) && ulid_time_of(root, rel, (Node *) member->em_expr, &time))
				times = lappend(times, memcpy(palloc(sizeof(time)), &time, sizeof(time)));
		}
	}
	return times;
}

/* A stored time of the id, whose statistics tell how many ids share one; or NULL */
Var *
ulid_stored_time_of(PlannerInfo *root, RelOptInfo *rel, const Var *id)
{
	Oid			relid = oid_of(root, rel);
	UlidTable	table = ulid_table(relid);

	for (int i = 0; i < table.nstored; i++)
	{
		if (table.stored[i].id == id->varattno)
			return sibling(id, relid, table.stored[i].attnum);
	}
	return NULL;
}
