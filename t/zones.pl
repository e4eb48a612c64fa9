# A condition on the date misses no row around any change of offset, in any zone.
use strict;
use warnings;

use Test::More;
use UlidTest qw(start_node sql);

my $node = start_node('zones', conf => ['fsync = off']);

# Servers of consecutive major versions divide the zones between them.
my $servers = $ENV{ULID_SERVERS} // 1;
sql($node, "CREATE TABLE zones AS SELECT name FROM pg_timezone_names WHERE name ~ '/' AND name !~ '^(posix|right|Etc)/'
	AND (get_byte(sha256(name::bytea), 0) + current_setting('server_version_num')::integer / 10000) % $servers = 0");

# Zones that share their offsets are tried once.  The last two jump over midnight.
sql($node, q{
	CREATE FUNCTION offset_at(t timestamptz, zone text) RETURNS interval IMMUTABLE LANGUAGE sql
		RETURN (t AT TIME ZONE zone) - (t AT TIME ZONE 'UTC');
	CREATE FUNCTION changes(zone text) RETURNS SETOF timestamptz LANGUAGE plpgsql AS $$
	DECLARE
		t timestamptz;
		step integer;
	BEGIN
		FOR t IN SELECT week FROM (SELECT week,
			(week AT TIME ZONE zone) + interval '168 hours' <> (week + interval '168 hours') AT TIME ZONE zone
			FROM generate_series(timestamptz '1970-01-05', '2038-01-01', '168 hours') week) s (week, differs)
			WHERE differs
		LOOP
			FOR power IN REVERSE 19 .. 0 LOOP
				step := 1 << power;
				IF offset_at(t + step * interval '1 s', zone) = offset_at(t, zone) THEN
					t := t + step * interval '1 s';
				END IF;
			END LOOP;
			RETURN NEXT t + interval '1 s';
		END LOOP;
	END $$;
	CREATE TABLE changes AS
	SELECT DISTINCT ON (t, offset_at(t - interval '1 s', zone), offset_at(t, zone)) zone, t
	FROM (TABLE zones UNION VALUES ('America/Havana'), ('ODD3EVEN,M3.2.0/23:30,M11.1.0/0:30')) z (zone),
		changes(zone) t;

	-- The first and last instants of a day lie at a change, or at a midnight by the old or the new offset.
	CREATE TABLE events (zone text, at timestamptz, id ulid,
		made timestamptz GENERATED ALWAYS AS (id::timestamptz) STORED);
	INSERT INTO events
	SELECT zone, at, ulid_min(at) FROM changes,
		LATERAL (SELECT t UNION SELECT (((t AT TIME ZONE zone)::date + day) - shift) AT TIME ZONE 'UTC'
			FROM generate_series(-1, 1) day,
				unnest(ARRAY[offset_at(t - interval '1 s', zone), offset_at(t, zone)]) shift) e (edge),
		unnest(ARRAY[edge - interval '1 ms', edge]) at;
	CREATE INDEX ON events (id);
	CREATE INDEX ON events (zone);
	ANALYZE events});
cmp_ok(sql($node, 'SELECT count(*) FROM changes'), '>', 5000, 'the changes are found');

# Each comparison that a row's own date passes
sub missing
{
	my ($date) = @_;
	my $day = '(w.at AT TIME ZONE w.zone)::date';

	return "SELECT count(*) FILTER (WHERE NOT EXISTS (SELECT FROM events e WHERE e.id BETWEEN w.id AND w.id
		AND $date = $day AND $date < $day + 1 AND $date > $day - 1 OFFSET 0)) FROM events w";
}
my $named = missing('(e.made AT TIME ZONE w.zone)::date');
my $session = missing('e.made::date') . ' WHERE zone = name';

like(sql($node, "EXPLAIN $named"), qr/Index Cond: .*ulid_day_limit/, 'the days become ranges');
is(sql($node, $named), 0, 'no row is missed in a named zone');
is( sql($node, qq{
		CREATE FUNCTION missed(name text) RETURNS bigint LANGUAGE plpgsql
			AS \$\$BEGIN PERFORM set_config('timezone', name, true); RETURN ($session); END\$\$;
		SELECT sum(missed(zone)) FROM (SELECT DISTINCT zone FROM changes) z}),
	0, "nor in the session's");

# At the ends of the dates, a strict comparison has no next day to turn to.
for my $day ("'4714-11-24 BC'", "'5874897-12-31'", "'infinity'", "'-infinity'", 'NULL', "'2024-03-10'")
{
	my $counts = join ', ', map { "(SELECT count(*) FROM events WHERE #::date $_)" }
	  map { ("$_ ${day}::date", "$_ (SELECT ${day}::date)") } '<', '>';
	my $few = "SET timezone = 'America/Havana'; BEGIN; CREATE TEMP TABLE events (LIKE events INCLUDING ALL);
		INSERT INTO events SELECT zone, at, id FROM public.events WHERE at BETWEEN '2024-03-09' AND '2024-03-12'";

	is(sql($node, "$few; SELECT (" . $counts =~ s/#/made/gr . ') = (' . $counts =~ s/#/at/gr . ')'), 't',
		"before and after $day");
}

done_testing();
