/*
 * attach.c
 *	  Make one partition, and attach it.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "commands/defrem.h"
#include "commands/tablespace.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/relcache.h"

#include "partition/partition.h"

/* Of the parent's name, so that the date survives in the names of indexes too */
#define MAX_STEM_BYTES 40

static char *
edge_as_sql(const UlidEdge *edge)
{
	return edge->infinite ? "MAXVALUE" : ulid_as_literal(&edge->id);
}

static char *
choose_name(Form_pg_class parent, const char *label)
{
	const char *stem = NameStr(parent->relname);
	Oid			schema = parent->relnamespace;
	char	   *plain = psprintf("%.*s_p%s", ulid_clip(stem, strlen(stem), MAX_STEM_BYTES), stem, label);
	char	   *name = plain;

	for (int n = 2; OidIsValid(get_relname_relid(name, schema)) ||
		 SearchSysCacheExists2(TYPENAMENSP, CStringGetDatum(name), ObjectIdGetDatum(schema)); n++)
		name = psprintf("%s_%d", plain, n);
	return name;
}

/* A grant on a partition leads past the parent's privileges and policies. */
static void
revoke_default_privileges(Oid relid)
{
	bool		isnull;
	Datum		value = SysCacheGetAttr(RELOID, ulid_catalog_row(RELOID, relid), Anum_pg_class_relacl, &isnull);
	Acl		   *acl = isnull ? make_empty_acl() : DatumGetAclP(value);

	for (int i = 0; i < ACL_NUM(acl); i++)
	{
		Oid			grantee = ACL_DAT(acl)[i].ai_grantee;

		if (grantee != GetUserId())
			ulid_run(psprintf("REVOKE ALL ON %s FROM %s", ulid_quoted_name(relid),
							  grantee == ACL_ID_PUBLIC ? "PUBLIC" : quote_identifier(GetUserNameFromId(grantee, false))));
	}
}

/* What an owner sets on the parent, and the server passes on to no new partition */
static void
inherit_settings(Form_pg_class parent, Oid relid)
{
	char	   *name = ulid_quoted_name(relid);
	Relation	rel = table_open(relid, NoLock);
	List	   *indexes = RelationGetIndexList(rel);
	ListCell   *cell;

	table_close(rel, NoLock);
	if (parent->relreplident == REPLICA_IDENTITY_FULL || parent->relreplident == REPLICA_IDENTITY_NOTHING)
		ulid_run(psprintf("ALTER TABLE %s REPLICA IDENTITY %s", name, parent->relreplident == REPLICA_IDENTITY_FULL ? "FULL" : "NOTHING"));
	foreach(cell, indexes)
	{
		if (get_rel_relispartition(lfirst_oid(cell)) && get_index_isreplident(get_partition_parent(lfirst_oid(cell), false)))
			ulid_run(psprintf("ALTER TABLE %s REPLICA IDENTITY USING INDEX %s", name, quote_identifier(get_rel_name(lfirst_oid(cell)))));
	}

	for (AttrNumber attnum = 1; attnum <= parent->relnatts; attnum++)
	{
		HeapTuple	column = SearchSysCacheCopyAttNum(parent->oid, attnum);
		int			target = column ? ulid_statistics_target(ATTNUM, column, Anum_pg_attribute_attstattarget) : -1;

		if (target >= 0)
			ulid_run(psprintf("ALTER TABLE %s ALTER %s SET STATISTICS %d", name,
							  quote_identifier(get_attname(parent->oid, attnum, false)), target));
	}
}

/*
 * PARTITION OF would wait for every open reader of the parent, and stall all
 * inserts behind it.  ATTACH does not, and it adds the parent's indexes,
 * foreign keys and triggers just the same.
 */
static void
create_and_attach(Form_pg_class parent, UlidPartition *partition, const char *label)
{
	char	   *name = choose_name(parent, label);
	char	   *quoted = quote_qualified_identifier(get_namespace_name(parent->relnamespace), name);
	char	   *quoted_parent = ulid_quoted_name(parent->oid);
	StringInfoData create;

	initStringInfo(&create);
	appendStringInfo(&create, "CREATE TABLE %s (LIKE %s INCLUDING DEFAULTS INCLUDING CONSTRAINTS "
					 "INCLUDING GENERATED INCLUDING STORAGE INCLUDING COMPRESSION)", quoted, quoted_parent);
	if (OidIsValid(parent->relam))
		appendStringInfo(&create, " USING %s", quote_identifier(get_am_name(parent->relam)));
	if (OidIsValid(parent->reltablespace))
		appendStringInfo(&create, " TABLESPACE %s", quote_identifier(get_tablespace_name(parent->reltablespace)));
	ulid_run(create.data);
	partition->relid = get_relname_relid(name, parent->relnamespace);

	revoke_default_privileges(partition->relid);
	if (parent->relowner != GetUserId())
		ulid_run(psprintf("ALTER TABLE %s OWNER TO %s", quoted,
						  quote_identifier(GetUserNameFromId(parent->relowner, false))));
	ulid_run(psprintf("ALTER TABLE %s ATTACH PARTITION %s FOR VALUES FROM (%s) TO (%s)", quoted_parent, quoted,
					  edge_as_sql(&partition->lower), edge_as_sql(&partition->upper)));
	inherit_settings(parent, partition->relid);
}

/* The arguments of create_and_attach() */
typedef struct NewPartition
{
	Form_pg_class parent;
	UlidPartition *partition;
	const char *label;
} NewPartition;

static bool
create_step(void *arg)
{
	NewPartition *new = arg;

	create_and_attach(new->parent, new->partition, new->label);
	return true;
}

/*
 * Only ATTACH can tell whether the default partition has rows in the range.  A
 * query of our own would be subject to row security, and to its snapshot.
 */
static bool
is_default_in_the_way(const ErrorData *error)
{
	/* A domain that rejects a bound raises the same code. */
	return error->sqlerrcode == ERRCODE_CHECK_VIOLATION && error->datatype_name == NULL;
}

/* The label ends the name.  Returns false if the default partition is in the way. */
bool
ulid_add_partition(const UlidParent *parent, UlidPartition *partition, const char *label)
{
	Form_pg_class table = ULID_FORM(pg_class, RELOID, parent->relid);
	NewPartition new = {table, partition, label};

	if (OidIsValid(parent->default_partition))
		return ulid_try(create_step, &new, is_default_in_the_way);
	create_and_attach(table, partition, label);
	return true;
}
