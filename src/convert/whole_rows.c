/*
 * whole_rows.c
 *	  Whether a policy, a trigger, a view or the like uses a table's whole row.
 *
 * The server records no column for such a use, and so lets the columns change
 * their types under it.  But a policy that hides a row by to_jsonb(t) ->> 'id'
 * would show that row once the id prints in another way.
 *
 * An expression can also hold a row of its own, such as '(a,b)'::t.  That would
 * keep the old layout, and be read as if it had the new one.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_policy.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_statistic_ext.h"
#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "convert/convert.h"

typedef struct RowSearch
{
	Oid			row_type;		/* the table's */
	bool		reads_row;		/* is a whole row of that type read? */
	bool		reads_record;	/* is one of a join or a subquery read? */
	bool		names_join;		/* does any join have an alias? */
} RowSearch;

static bool note_whole_rows(Node *node, void *context);

/* A partition's copy of a trigger converts the row to its parent's type. */
bool
ulid_is_whole_row(Node *node)
{
	while (IsA(node, ConvertRowtypeExpr))
		node = (Node *) castNode(ConvertRowtypeExpr, node)->arg;
	return IsA(node, Var) && castNode(Var, node)->varattno == InvalidAttrNumber;
}

/*
 * Does this only test a row for NULL, or two rows for equality?  Many triggers
 * have WHEN (OLD IS DISTINCT FROM NEW), which means the same for any type.
 */
static bool
only_tests_rows(Node *node)
{
	OpExpr	   *op;

	if (IsA(node, NullTest))
		return ulid_is_whole_row((Node *) castNode(NullTest, node)->arg);

	/* IS DISTINCT FROM has the same fields as an operator. */
	if (!IsA(node, OpExpr) && !IsA(node, DistinctExpr))
		return false;

	op = (OpExpr *) node;
	if (op->opfuncid != F_RECORD_EQ && op->opfuncid != F_RECORD_NE)
		return false;
	return ulid_is_whole_row(linitial(op->args)) &&
		ulid_is_whole_row(lsecond(op->args));
}

/* The server records none of the columns that a MERGE sets, so it may be any. */
static bool
merges_into(const Query *query, Oid row_type)
{
	RangeTblEntry *target;

	if (query->commandType != CMD_MERGE)
		return false;
	target = rt_fetch(query->resultRelation, query->rtable);
	return get_rel_type_id(target->relid) == row_type;
}

/*
 * Searches the f(x) in (f(x)).name or in FROM f(x).  Its result is not read whole
 * there, so only its arguments are searched.
 */
static bool
note_within_source(Node *source, RowSearch *search)
{
	if (IsA(source, FuncExpr))
		return expression_tree_walker(source, note_whole_rows, search);
	return note_whole_rows(source, search);
}

/* This walker fills in a RowSearch, and goes into subqueries too. */
static bool
note_whole_rows(Node *node, void *context)
{
	RowSearch  *search = context;

	if (node == NULL || only_tests_rows(node))
		return false;

	if (IsA(node, Query))
	{
		if (merges_into((Query *) node, search->row_type))
			search->reads_row = true;
		return query_tree_walker((Query *) node, note_whole_rows, search, 0);
	}

	/* The server records the columns that are picked from a function's row. */
	if (IsA(node, FieldSelect))
		return note_within_source((Node *) castNode(FieldSelect, node)->arg, search);
	if (IsA(node, RangeTblFunction))
		return note_within_source(castNode(RangeTblFunction, node)->funcexpr, search);
	if (IsA(node, FuncExpr) && exprType(node) == search->row_type)
		search->reads_row = true;

	if (IsA(node, JoinExpr) && castNode(JoinExpr, node)->alias != NULL)
		search->names_join = true;

	if (IsA(node, Var) && ulid_is_whole_row(node))
	{
		Oid			type = castNode(Var, node)->vartype;

		if (type == search->row_type)
			search->reads_row = true;
		else if (type == RECORDOID)
			search->reads_record = true;
	}
	return expression_tree_walker(node, note_whole_rows, search);
}

/* Returns all the expressions and queries in an object's catalog row. */
static List *
trees_of(Oid catalog, Oid oid)
{
	Relation	rel = table_open(catalog, AccessShareLock);
	TupleDesc	descriptor = RelationGetDescr(rel);
	HeapTuple	row;
	List	   *trees = NIL;

	row = get_catalog_object_by_oid(rel, get_object_attnum_oid(catalog), oid);
	if (row == NULL)
		elog(ERROR, "could not find object %u in catalog %u", oid, catalog);

	for (int field = 1; field <= descriptor->natts; field++)
	{
		bool		isnull;
		Datum		tree = SPI_getbinval(row, descriptor, field, &isnull);

		if (!isnull && SPI_gettypeid(descriptor, field) == PG_NODE_TREEOID)
			trees = lappend(trees, stringToNode(TextDatumGetCString(tree)));
	}
	table_close(rel, AccessShareLock);
	return trees;
}

/* Does the dependent object of a row of pg_depend read a whole row of this type? */
bool
ulid_reads_whole_row(Form_pg_depend use, Oid row_type)
{
	RowSearch	search = {0};

	if (use->classid != PolicyRelationId &&
		use->classid != TriggerRelationId &&
		use->classid != RewriteRelationId &&
		use->classid != ProcedureRelationId)
		return false;

	search.row_type = row_type;
	note_whole_rows((Node *) trees_of(use->classid, use->objid), &search);

	/*
	 * The row of a join may hold the table's, and can be read only through
	 * the join's alias.  A subquery's row is harmless: it names its columns,
	 * and the server records those.
	 */
	return search.reads_row || (search.reads_record && search.names_join);
}

/* This walker looks for a value of the type whose OID is at *context. */
static bool
has_value_of_type(Node *node, void *context)
{
	const Oid  *type = context;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, has_value_of_type, context, 0);
	if ((IsA(node, Const) || IsA(node, RowExpr) || IsA(node, Param)) &&
		exprType(node) == *type)
		return true;
	return expression_tree_walker(node, has_value_of_type, context);
}

/* Given an object's dependency on a type, does it come from an expression? */
bool
ulid_is_use_in_expression(Form_pg_depend use)
{
	if (use->deptype != DEPENDENCY_NORMAL)
		return false;

	switch (use->classid)
	{
		case AttrDefaultRelationId:
		case ConstraintRelationId:
		case PolicyRelationId:
		case RewriteRelationId:
		case StatisticExtRelationId:
		case TriggerRelationId:
			return true;
		case RelationRelationId:
			/* The expression is then in a partition key, or in an index. */
			if (get_rel_relkind(use->objid) == RELKIND_PARTITIONED_TABLE)
				return use->objsubid == 0;
			return SearchSysCacheExists1(INDEXRELID, ObjectIdGetDatum(use->objid));
		case ProcedureRelationId:
		case TypeRelationId:

			/*
			 * These also depend on the type of an argument, or on a base
			 * type.
			 */
			return has_value_of_type((Node *) trees_of(use->classid, use->objid), &use->refobjid);
		default:
			return false;
	}
}
