/*
 * objects.c
 *	  Find the extension's types, functions and operators.
 *
 * They are found by schema, never through search_path, where others of the
 * same name could hide them.
 */
#include "postgres.h"

#include "catalog/pg_opfamily.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "catalog.h"
#include "planner/planner.h"

#define MAX_ARGUMENTS 4

/* A function's name, and its argument types up to an InvalidOid */
typedef struct Signature
{
	const char *name;
	Oid			types[MAX_ARGUMENTS + 1];
} Signature;

UlidObjects ulid_objects;

/* The last look-up holds while these two counts are equal. */
static uint64 invalidations = 1;
static uint64 invalidations_at_look_up;
static bool all_found;
static bool all_public;

static void
forget_objects(Datum arg, SysCacheIdentifier cache, uint32 hash)
{
	invalidations++;
}

static Oid
find_function(Oid schema, const Signature *signature)
{
	int			count = 0;
	oidvector  *types;

	while (OidIsValid(signature->types[count]))
		count++;
	types = buildoidvector(signature->types, count);
	return GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid,
						   CStringGetDatum(signature->name),
						   PointerGetDatum(types),
						   ObjectIdGetDatum(schema));
}

/* Fills in the functions of "found", or returns false if one is missing. */
static bool
find_functions(UlidObjects *found, Oid schema)
{
	Oid			lower = ulid_type_in(schema, "ulid_lower");
	PGFunction	day_limit;
	const Signature wanted[ULID_FUNCTIONS] = {
		[ULID_TO_TIMESTAMPTZ] = {"ulid_to_timestamptz", {found->ulid}},
		[ULID_TO_TIMESTAMP] = {"ulid_to_timestamp", {found->ulid}},
		[ULID_TO_EPOCH_MS] = {"ulid_epoch_ms", {found->ulid}},
		[ULID_LOWER_TO_TIMESTAMPTZ] = {"ulid_lower_to_timestamptz", {lower}},
		[ULID_LOWER_TO_TIMESTAMP] = {"ulid_lower_to_timestamp", {lower}},
		[ULID_OF_TIMESTAMPTZ] = {"ulid_boundary", {TIMESTAMPTZOID, BOOLOID}},
		[ULID_OF_TIMESTAMP] = {"ulid_boundary", {TIMESTAMPOID, BOOLOID}},
		[ULID_OF_DATE] = {"ulid_boundary", {DATEOID, BOOLOID}},
		[ULID_OF_UTC_TIMESTAMP] = {"ulid_boundary_utc", {TIMESTAMPOID, BOOLOID}},
		[ULID_OF_UTC_DATE] = {"ulid_boundary_utc", {DATEOID, BOOLOID}},
		[ULID_OF_EPOCH_MS] = {"ulid_boundary", {INT8OID, BOOLOID}},
		[ULID_DAY_LIMIT] = {"ulid_day_limit", {ANYELEMENTOID, BOOLOID, BOOLOID, TEXTOID}},
		[ULID_AS_UUID] = {"ulid_boundary_uuid", {found->boundary, BOOLOID}}
	};

	for (int i = 0; i < ULID_FUNCTIONS; i++)
	{
		found->functions[i] = find_function(schema, &wanted[i]);
		if (!OidIsValid(found->functions[i]))
			return false;
	}

	/*
	 * In a database that has not been updated to 1.3, anyone could have made
	 * functions with the names that it adds.  Only a superuser can make one
	 * that runs our C code.
	 */
	day_limit = ulid_function_address(found->functions[ULID_DAY_LIMIT]);
	return day_limit == ulid_day_limit;
}

static Oid
find_order(Oid type)
{
	return lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
}

/* Fills in the operators of "found", or returns false if one is missing. */
static bool
find_operators(UlidObjects *found)
{
	Oid			ulid = found->ulid;

	found->ulid_order = find_order(ulid);
	found->uuid_order = find_order(UUIDOID);
	found->time_order = find_order(TIMESTAMPTZOID);

	for (int16 strategy = 1; strategy <= BTMaxStrategyNumber; strategy++)
	{
		found->with_ulid[strategy] =
			get_opfamily_member(found->ulid_order, ulid, ulid, strategy);
		found->with_boundary[strategy] =
			get_opfamily_member(found->ulid_order, ulid, found->boundary, strategy);
		found->with_uuid[strategy] =
			get_opfamily_member(found->uuid_order, UUIDOID, UUIDOID, strategy);
		if (!OidIsValid(found->with_boundary[strategy]))
			return false;
	}
	return true;
}

static bool
may_call(Oid role, Oid function)
{
#if PG_VERSION_NUM >= 160000
	return object_aclcheck(ProcedureRelationId, function, role, ACL_EXECUTE) == ACLCHECK_OK;
#else
	return pg_proc_aclcheck(function, role, ACL_EXECUTE) == ACLCHECK_OK;
#endif
}

/* May a role call each of our functions that the planner code puts into plans? */
static bool
may_call_all(Oid role)
{
	for (int i = 0; i < ULID_FUNCTIONS; i++)
	{
		if (!may_call(role, ulid_objects.functions[i]))
			return false;
	}
	for (int strategy = 1; strategy <= BTMaxStrategyNumber; strategy++)
	{
		if (!may_call(role, get_opcode(ulid_objects.with_ulid[strategy])) ||
			!may_call(role, get_opcode(ulid_objects.with_boundary[strategy])))
			return false;
	}
	return true;
}

static bool
find_objects(void)
{
	Oid			schema = ulid_schema();
	UlidObjects found = {0};

	found.ulid = ulid_type_in(schema, "ulid");
	found.boundary = ulid_type_in(schema, "ulid_boundary");
	if (!OidIsValid(found.ulid) || !OidIsValid(found.boundary))
		return false;
	if (!find_functions(&found, schema) || !find_operators(&found))
		return false;

	ulid_objects = found;
	all_public = may_call_all(ACL_ID_PUBLIC);
	return true;
}

/*
 * Sets ulid_objects, and says whether this database has all of them.  It does
 * not before an old version is updated, or midway through pg_upgrade, and then
 * the planner code does nothing.  Every way into that code calls this first.
 */
bool
ulid_objects_exist(void)
{
	static bool registered;
	uint64		before = invalidations;

	if (likely(invalidations_at_look_up == before))
		return all_found;

	if (!registered)
	{
		CacheRegisterSyscacheCallback(PROCOID, forget_objects, 0);
		CacheRegisterSyscacheCallback(AMOPSTRATEGY, forget_objects, 0);
		registered = true;
	}

	/* An invalidation that arrives meanwhile makes the next call look again. */
	all_found = find_objects();
	invalidations_at_look_up = before;
	return all_found;
}

/*
 * May the user run a plan that has our functions in it?  A query on created_at
 * calls none itself, and must not fail in a database that revokes EXECUTE.
 */
bool
ulid_may_call_functions(PlannerInfo *root)
{
	if (all_public)
		return true;

	root->glob->dependsOnRole = true;
	return may_call_all(GetUserId());
}

/* Returns the btree family of an id's type or of a time's. */
Oid
ulid_order_of(Oid type)
{
	if (type == ulid_objects.ulid)
		return ulid_objects.ulid_order;
	if (type == UUIDOID)
		return ulid_objects.uuid_order;
	if (type == INT8OID)
		return INTEGER_BTREE_FAM_OID;

	Assert(type == TIMESTAMPTZOID || type == TIMESTAMPOID || type == DATEOID);
	return ulid_objects.time_order;
}

/* Returns the operators that compare two ids of a type, by btree strategy. */
const Oid  *
ulid_operators_of(Oid id_type)
{
	if (id_type == UUIDOID)
		return ulid_objects.with_uuid;
	return ulid_objects.with_ulid;
}

/*
 * Returns the strategy that an operator has in one of the arrays of
 * ulid_objects, or InvalidStrategy if it is not there.
 */
StrategyNumber
ulid_strategy_among(const Oid *operators, Oid opno)
{
	for (StrategyNumber strategy = 1; strategy <= BTMaxStrategyNumber; strategy++)
	{
		if (operators[strategy] == opno)
			return strategy;
	}
	return InvalidStrategy;
}

/* Returns the btree strategy of an operator on a time, or InvalidStrategy. */
StrategyNumber
ulid_time_strategy(Oid opno, Oid time_type)
{
	Oid			family = ulid_order_of(time_type);

	return (StrategyNumber) get_op_opfamily_strategy(opno, family);
}
