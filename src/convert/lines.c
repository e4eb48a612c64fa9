/*
 * lines.c
 *	  Lists of strings, from which scripts and messages are put together.
 */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "convert/convert.h"

static int
compare_lines(const ListCell *a, const ListCell *b)
{
	return strcmp(lfirst(a), lfirst(b));
}

/* Returns a new list that has each of the lines once, in byte order. */
List *
ulid_sorted_lines(const List *lines)
{
	List	   *sorted = list_copy(lines);
	List	   *result = NIL;
	ListCell   *cell;

	list_sort(sorted, compare_lines);
	foreach(cell, sorted)
	{
		char	   *line = lfirst(cell);

		if (result == NIL || strcmp(llast(result), line) != 0)
			result = lappend(result, line);
	}
	return result;
}

/* Returns the lines as one string, with the separator between them. */
char *
ulid_join_lines(const List *lines, const char *separator)
{
	StringInfoData result;
	ListCell   *cell;

	initStringInfo(&result);
	foreach(cell, lines)
	{
		if (foreach_current_index(cell) > 0)
			appendStringInfoString(&result, separator);
		appendStringInfoString(&result, lfirst(cell));
	}
	return result.data;
}

/*
 * Adds the lines that change a setting until those of ulid_end_setting().
 *
 * SET LOCAL alone would last to the end of the transaction, which belongs to
 * the script's caller.  So the old value waits in the script's one variable,
 * and such pairs cannot nest.
 */
void
ulid_begin_setting(List **lines, const char *name, const char *value)
{
	ulid_add_line(lines, "old_setting := pg_catalog.current_setting('%s');",
				  name);
	ulid_add_line(lines, "SET LOCAL %s = '%s';", name, value);
}

void
ulid_end_setting(List **lines, const char *name)
{
	ulid_add_line(lines,
				  "PERFORM pg_catalog.set_config('%s', old_setting, true);",
				  name);
}
