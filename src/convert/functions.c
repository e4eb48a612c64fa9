/*
 * functions.c
 *	  The functions that a user should read before a conversion.
 *
 * The server does not know what a function's body uses, unless it is written as
 * BEGIN ATOMIC or RETURN.  So a trigger that calls pg_notify('jobs', NEW.id)
 * does not stop the conversion, and makes every insert fail afterwards.  We
 * cannot tell either, but we can say where to look: at the tables' trigger
 * functions, and at the functions that name those tables.  One function too
 * many on that list costs little, so the search is a rough one.
 */
#include "postgres.h"

#include <ctype.h>

#include "access/stratnum.h"
#include "access/transam.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_trigger.h"
#include "miscadmin.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"

#include "convert/convert.h"

static bool
is_word_char(char c)
{
	return IS_HIGHBIT_SET(c) || isalnum((unsigned char) c) || c == '_';
}

/* Returns the words of a text, in lower case and no longer than a name. */
static List *
words_of(const char *str)
{
	List	   *words = NIL;

	while (*str != '\0')
	{
		int			length = 0;

		while (is_word_char(str[length]))
			length++;

		if (length == 0)
			str++;
		else
		{
			char	   *word = downcase_truncate_identifier(str, length, false);

			words = lappend(words, word);
			str += length;
		}
	}
	return words;
}

/*
 * Returns the set of words that stand for the converted tables.  A name that
 * needs quotes may have several, as "Line Items" does, and the longest is used.
 */
static HTAB *
table_words(const UlidConversion *conversion)
{
	HASHCTL		control;
	HTAB	   *set;
	ListCell   *table_cell;

	control.keysize = NAMEDATALEN;
	control.entrysize = NAMEDATALEN;
	control.hcxt = CurrentMemoryContext;
	set = hash_create("ulid table names", 16, &control,
					  HASH_ELEM | HASH_STRINGS | HASH_CONTEXT);

	foreach(table_cell, conversion->tables)
	{
		UlidReached *table = lfirst(table_cell);
		Form_pg_class form = ULID_FORM(pg_class, RELOID, table->relid);
		List	   *words = words_of(NameStr(form->relname));
		const char *longest = "";
		ListCell   *cell;

		foreach(cell, words)
		{
			if (strlen(lfirst(cell)) > strlen(longest))
				longest = lfirst(cell);
		}
		hash_search(set, longest, HASH_ENTER, NULL);
	}
	return set;
}

static bool
has_any_word(const char *str, HTAB *set)
{
	List	   *words = words_of(str);
	bool		found = false;
	ListCell   *cell;

	foreach(cell, words)
	{
		if (hash_search(set, lfirst(cell), HASH_FIND, NULL) != NULL)
			found = true;
	}
	list_free_deep(words);
	return found;
}

/*
 * Does a function name one of the tables?  It may do so in its body, or by
 * taking or returning a table's rows.
 */
static bool
names_table(HeapTuple row, HTAB *tables)
{
	Form_pg_proc function = (Form_pg_proc) GETSTRUCT(row);
	List	   *types = list_make1_oid(function->prorettype);
	Datum		body;
	bool		isnull;
	ListCell   *cell;

	for (int i = 0; i < function->pronargs; i++)
		types = lappend_oid(types, function->proargtypes.values[i]);

	foreach(cell, types)
	{
		Oid			type = ulid_value_type(lfirst_oid(cell));

		if (OidIsValid(get_typ_typrelid(type)) &&
			has_any_word(format_type_be(type), tables))
			return true;
	}

	body = SysCacheGetAttr(PROCOID, row, Anum_pg_proc_prosrc, &isnull);
	Assert(!isnull);
	return has_any_word(TextDatumGetCString(body), tables);
}

/* Adds the functions that name a table, but not an extension's own. */
static void
add_naming_functions(List **signatures, const UlidConversion *conversion)
{
	HTAB	   *tables = table_words(conversion);
	ScanKeyData key;
	List	   *rows;
	ListCell   *cell;

	ScanKeyInit(&key, Anum_pg_proc_oid, BTGreaterEqualStrategyNumber, F_OIDGE,
				ObjectIdGetDatum(FirstNormalObjectId));
	rows = ulid_scan_catalog(ProcedureRelationId, ProcedureOidIndexId, 1, &key);

	foreach(cell, rows)
	{
		HeapTuple	row = lfirst(cell);
		Form_pg_proc function = (Form_pg_proc) GETSTRUCT(row);
		Oid			oid = function->oid;

		CHECK_FOR_INTERRUPTS();

		/* A temporary one would tie the fingerprint to one session. */
		if (isAnyTempNamespace(function->pronamespace))
			continue;
		if (OidIsValid(getExtensionOfObject(ProcedureRelationId, oid)))
			continue;

		if (names_table(row, tables))
			*signatures = lappend(*signatures, format_procedure(oid));
	}
}

/*
 * Adds the functions of the triggers that users have put on a table.  Even the
 * server's own can rely on a type, as tsvector_update_trigger() does.
 */
static void
add_trigger_functions(List **signatures, Oid relid)
{
	List	   *rows;
	ListCell   *cell;

	rows = ulid_rows_of(TriggerRelationId, TriggerRelidNameIndexId,
						Anum_pg_trigger_tgrelid, relid);
	foreach(cell, rows)
	{
		HeapTuple	row = lfirst(cell);
		Form_pg_trigger trigger = (Form_pg_trigger) GETSTRUCT(row);

		if (!trigger->tgisinternal)
			*signatures = lappend(*signatures,
								  format_procedure(trigger->tgfoid));
	}
}

/* Returns the signatures of the functions to read, sorted and each once. */
List *
ulid_functions_to_read(const UlidConversion *conversion)
{
	List	   *signatures = NIL;
	ListCell   *cell;

	foreach(cell, conversion->tables)
	{
		UlidReached *table = lfirst(cell);

		add_trigger_functions(&signatures, table->relid);
	}
	add_naming_functions(&signatures, conversion);
	return ulid_sorted_lines(signatures);
}
