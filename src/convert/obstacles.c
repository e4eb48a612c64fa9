/*
 * obstacles.c
 *	  What a conversion would fail on, lose, or change the meaning of.
 */
#include "postgres.h"

#include "catalog/objectaddress.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_class.h"
#include "catalog/pg_index.h"
#include "catalog/pg_opclass.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_statistic_ext.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "rewrite/rewriteSupport.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "convert/convert.h"

typedef struct Survey
{
	const UlidConversion *conversion;
	Oid			relid;			/* of the table in hand */
	List	   *obstacles;
} Survey;

#define add_obstacle(survey, ...) ((survey)->obstacles = lappend((survey)->obstacles, psprintf(__VA_ARGS__)))

static char *
describe(Oid catalog, Oid oid, int subid)
{
	ObjectAddress object = {catalog, oid, subid};

	return getObjectDescription(&object, false);
}

static char *
describe_column(Oid relid, int attnum)
{
	return describe(RelationRelationId, relid, attnum);
}

static void
check_expression(Survey *survey, Oid catalog, Oid oid, Node *expression)
{
	UlidReached *table = hash_search(survey->conversion->reached, &survey->relid, HASH_FIND, NULL);
	AttrNumber	attnum = ulid_misread_column(&survey->conversion->target, table, expression);

	if (attnum != InvalidAttrNumber)
		add_obstacle(survey, "%s relies on the text or the type of %s",
					 describe(catalog, oid, 0), describe_column(survey->relid, attnum));
}

static void
check_index(Survey *survey, Oid oid)
{
	HeapTuple	row = ulid_catalog_row(INDEXRELID, oid);
	Form_pg_index index = (Form_pg_index) GETSTRUCT(row);
	List	   *expressions = (List *) ulid_catalog_tree(INDEXRELID, row, Anum_pg_index_indexprs);
	bool		isnull;
	oidvector  *classes = (oidvector *) DatumGetPointer(SysCacheGetAttr(INDEXRELID, row, Anum_pg_index_indclass, &isnull));
	oidvector  *collations = (oidvector *) DatumGetPointer(SysCacheGetAttr(INDEXRELID, row, Anum_pg_index_indcollation, &isnull));
	char	   *name = describe(RelationRelationId, oid, 0);

	check_expression(survey, RelationRelationId, oid, (Node *) expressions);
	check_expression(survey, RelationRelationId, oid, ulid_catalog_tree(INDEXRELID, row, Anum_pg_index_indpred));

	for (int i = 0; i < index->indnkeyatts; i++)
	{
		AttrNumber	attnum = index->indkey.values[i];
		Form_pg_opclass opclass;

		if (!ulid_is_converted(survey->conversion, survey->relid, attnum))
			continue;
		opclass = ULID_FORM(pg_opclass, CLAOID, classes->values[i]);
		if (collations->values[i] != ulid_column(survey->relid, attnum)->attcollation)
			add_obstacle(survey, "%s has a collation on %s", name, describe_column(survey->relid, attnum));
		else if (!opclass->opcdefault ||
				 !OidIsValid(GetDefaultOpClass(ulid_new_type(&survey->conversion->target, get_atttype(survey->relid, attnum)), opclass->opcmethod)))
			add_obstacle(survey, "%s has operator class %s on %s", name,
						 quote_identifier(NameStr(opclass->opcname)), describe_column(survey->relid, attnum));
	}
}

static void
check_constraint(Survey *survey, Oid oid)
{
	HeapTuple	row = ulid_catalog_row(CONSTROID, oid);
	Form_pg_constraint constraint = (Form_pg_constraint) GETSTRUCT(row);

	if (constraint->contype == CONSTRAINT_CHECK && constraint->conrelid == survey->relid && constraint->conislocal)
		check_expression(survey, ConstraintRelationId, oid, ulid_catalog_tree(CONSTROID, row, Anum_pg_constraint_conbin));
	else if (constraint->contype != CONSTRAINT_FOREIGN && OidIsValid(constraint->conindid))
		check_index(survey, constraint->conindid);
}

/* A view is known by its own name, and not by that of its rule. */
static char *
describe_user(Form_pg_depend use)
{
	if (use->classid == RewriteRelationId)
	{
		HeapTuple	row = linitial(ulid_rows_of(RewriteRelationId, RewriteOidIndexId, Anum_pg_rewrite_oid, use->objid));
		Form_pg_rewrite rule = (Form_pg_rewrite) GETSTRUCT(row);

		if (strcmp(NameStr(rule->rulename), ViewSelectRuleName) == 0)
			return describe(RelationRelationId, rule->ev_class, 0);
	}
	return describe(use->classid, use->objid, 0);
}

/* An expression may use the whole row, so those of any column are looked at. */
static void
check_use(Survey *survey, Form_pg_depend use)
{
	Oid			relid = survey->relid;
	bool		is_converted = ulid_is_converted(survey->conversion, relid, (AttrNumber) use->refobjsubid);

	if (use->classid == RelationRelationId)
	{
		if (use->objid == relid && ulid_is_converted(survey->conversion, relid, (AttrNumber) use->objsubid))
			add_obstacle(survey, "%s is in the partition key", describe_column(relid, use->objsubid));
		else if (SearchSysCacheExists1(INDEXRELID, ObjectIdGetDatum(use->objid)))
			check_index(survey, use->objid);
	}
	else if (use->classid == ConstraintRelationId)
		check_constraint(survey, use->objid);
	else if (use->classid == StatisticExtRelationId)
		check_expression(survey, use->classid, use->objid,
						 ulid_catalog_tree(STATEXTOID, ulid_catalog_row(STATEXTOID, use->objid), Anum_pg_statistic_ext_stxexprs));
	else if (is_converted && use->classid == AttrDefaultRelationId)
	{
		AttrNumber	owner = (AttrNumber) GetAttrDefaultColumnAddress(use->objid).objectSubId;

		if (ulid_column(relid, owner)->attgenerated != '\0')
			add_obstacle(survey, "generated %s uses %s", describe_column(relid, owner), describe_column(relid, use->refobjsubid));
	}
	else if (is_converted)
		add_obstacle(survey, "%s uses %s", describe_user(use), describe_column(relid, use->refobjsubid));
}

static void
check_domain(Survey *survey, AttrNumber attnum, Oid type)
{
	Form_pg_type form = ULID_FORM(pg_type, TYPEOID, type);
	ListCell   *cell;

	if (IsTrueArrayType(form))
		check_domain(survey, attnum, form->typelem);
	if (form->typtype != TYPTYPE_DOMAIN)
		return;
	foreach(cell, ulid_rows_of(ConstraintRelationId, ConstraintTypidIndexId, Anum_pg_constraint_contypid, type))
	{
		Form_pg_constraint check = (Form_pg_constraint) GETSTRUCT((HeapTuple) lfirst(cell));

		if (check->contype == CONSTRAINT_CHECK)
			add_obstacle(survey, "%s would lose check %s of domain %s", describe_column(survey->relid, attnum),
						 quote_identifier(NameStr(check->conname)), format_type_be(type));
	}
	check_domain(survey, attnum, form->typbasetype);
}

static void
check_table(Survey *survey, const UlidReached *table)
{
	Form_pg_class form = ULID_FORM(pg_class, RELOID, table->relid);
	ListCell   *cell;

	survey->relid = table->relid;
	if (form->relkind == RELKIND_FOREIGN_TABLE)
		add_obstacle(survey, "%s is stored elsewhere", describe(RelationRelationId, table->relid, 0));
	if (OidIsValid(form->reloftype))
		add_obstacle(survey, "%s takes its columns from a type", describe(RelationRelationId, table->relid, 0));
	foreach_converted(attnum, table)
	{
		Form_pg_attribute column = ulid_column(table->relid, attnum);

		if (!ulid_is_convertible(&survey->conversion->target, column->atttypid))
			add_obstacle(survey, "%s has type %s", describe_column(table->relid, attnum), format_type_be(column->atttypid));
		else if (!ulid_keeps_default(&survey->conversion->target, column))
			add_obstacle(survey, "%s has a default that is no id, or whose text would change", describe_column(table->relid, attnum));
		check_domain(survey, attnum, column->atttypid);
	}
	foreach(cell, table->uses)
		check_use(survey, lfirst(cell));
}

static void
check_foreign_key(Survey *survey, const UlidForeignKey *key)
{
	for (int i = 0; i < key->ncolumns && !OidIsValid(key->form->conparentid); i++)
	{
		Oid			theirs = key->form->confrelid;

		if (ulid_is_converted(survey->conversion, key->form->conrelid, key->referring[i]) &&
			!ulid_is_converted(survey->conversion, theirs, key->referenced[i]) &&
			ulid_value_type(get_atttype(theirs, key->referenced[i])) != survey->conversion->target.type)
			add_obstacle(survey, "%s refers to %s, which would keep its type",
						 describe(ConstraintRelationId, key->form->oid, 0), describe_column(theirs, key->referenced[i]));
	}
}

/* A line for each, in no order and with repeats */
List *
ulid_find_obstacles(const UlidConversion *conversion)
{
	Survey		survey = {.conversion = conversion};
	ListCell   *cell;

	foreach(cell, conversion->tables)
		check_table(&survey, lfirst(cell));
	foreach(cell, conversion->foreign_keys)
		check_foreign_key(&survey, ulid_foreign_key(lfirst_oid(cell)));
	foreach(cell, conversion->indexes)
	{
		if (!get_index_isvalid(lfirst_oid(cell)))
			add_obstacle(&survey, "%s is not valid", describe(RelationRelationId, lfirst_oid(cell), 0));
	}
	return survey.obstacles;
}
