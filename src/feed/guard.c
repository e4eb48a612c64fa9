/*
 * guard.c
 *	  A trigger that refuses an id which a feed's readers could miss.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "commands/trigger.h"
#include "executor/spi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "catalog.h"
#include "feed/feed.h"

PG_FUNCTION_INFO_V1(ulid_feed_guard);

static int
find_column(FunctionCallInfo fcinfo)
{
	TriggerData *event = (TriggerData *) fcinfo->context;
	Oid			schema = get_func_namespace(fcinfo->flinfo->fn_oid);
	int			attnum;
	Oid			type;

	/* Another BEFORE trigger could still change the id. */
	if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_AFTER(event->tg_event) || !TRIGGER_FIRED_FOR_ROW(event->tg_event) ||
		TRIGGER_FIRED_BY_DELETE(event->tg_event) || event->tg_trigger->tgnargs != 1)
		ereport(ERROR,
				(errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				 errmsg("ulid_feed_guard() must be fired AFTER INSERT OR UPDATE, FOR EACH ROW, with the name of one column")));

	attnum = SPI_fnumber(RelationGetDescr(event->tg_relation), event->tg_trigger->tgargs[0]);
	if (attnum <= 0)
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_COLUMN),
				 errmsg("column \"%s\" of relation \"%s\" does not exist",
						event->tg_trigger->tgargs[0], RelationGetRelationName(event->tg_relation))));
	type = getBaseType(SPI_gettypeid(RelationGetDescr(event->tg_relation), attnum));
	if (type != UUIDOID && type != ulid_type_in(schema, "ulid") && type != ulid_type_in(schema, "ulid_lower"))
		ereport(ERROR,
				(errcode(ERRCODE_DATATYPE_MISMATCH),
				 errmsg("ulid_feed_guard() cannot guard a column of type %s", format_type_be(type))));
	return attnum;
}

Datum
ulid_feed_guard(PG_FUNCTION_ARGS)
{
	int			attnum = find_column(fcinfo);
	TriggerData *event = (TriggerData *) fcinfo->context;
	bool		is_update = TRIGGER_FIRED_BY_UPDATE(event->tg_event);
	bool		isnull;
	bool		was_null = true;
	const Ulid *id = DatumGetUlidP(slot_getattr(is_update ? event->tg_newslot : event->tg_trigslot, attnum, &isnull));
	const Ulid *old = is_update ? DatumGetUlidP(slot_getattr(event->tg_trigslot, attnum, &was_null)) : NULL;

	if (isnull || !(ulid_is_covered(id) || (!was_null && ulid_compare(id, old) == 0)))
		ereport(ERROR,
				(errcode(ERRCODE_CHECK_VIOLATION),
				 errmsg("column \"%s\" of relation \"%s\" must hold an id that gen_feed_ulid() made in this transaction",
						event->tg_trigger->tgargs[0], RelationGetRelationName(event->tg_relation)),
				 errdetail("A reader of the feed could miss a row with any other."),
				 errtablecol(event->tg_relation, attnum)));
	return PointerGetDatum(NULL);
}
