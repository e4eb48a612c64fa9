# A plain database owner can update, and gains nothing by planting objects first.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;
use UlidTest qw(start_node sql error_of);

my $node = start_node('update');
my $schema = q{"it's $$ \"" odd"};
my $as_owner = "SET SESSION AUTHORIZATION owner; SET search_path = $schema, pg_catalog;";
my $version = "SELECT extversion FROM pg_extension WHERE extname = 'ulid'";

sub at_first_version
{
	my ($database) = @_;

	sql($node, "CREATE DATABASE $database OWNER owner");
	sql($node, "$as_owner CREATE SCHEMA $schema; CREATE EXTENSION ulid VERSION '1.0' SCHEMA $schema", $database);
	return;
}

sql($node, 'CREATE ROLE owner');

# A trap for each function that the script names, for the arguments that would
# fit better than the server's own, and for operators that lack an exact match
at_first_version('planted');
my %names = map { ($_ => 1) } map { slurp_file($_) =~ /(\w+)\(/g } glob 'ulid--*--*.sql';
sql($node, $as_owner . q{
	DO $do$
	DECLARE
		trap constant text :=
			'CREATE FUNCTION %I(%s) RETURNS boolean LANGUAGE plpgsql AS $$BEGIN RAISE ''trap''; END$$';
		name text;
		operands text;
		op text;
	BEGIN
		PERFORM pg_catalog.set_config('search_path', pg_catalog.quote_ident(current_schema), true);
		FOR operands IN VALUES ('name, text'), ('oid, regclass'), ('oid, regtype'),
			('oid, integer'), ('regnamespace, text') LOOP
			EXECUTE format(trap, 'operator_trap', operands);
			FOREACH op IN ARRAY ARRAY['=', '<>', '||'] LOOP
				EXECUTE format('CREATE OPERATOR %s (LEFTARG = %s, FUNCTION = operator_trap)',
					op, replace(operands, ',', ', RIGHTARG ='));
			END LOOP;
		END LOOP;
		FOR name, operands IN
			SELECT DISTINCT proname, a FROM pg_proc,
				unnest(ARRAY['', 'text', 'oid', 'text, text', 'text, text, boolean',
				'text, regnamespace, text, integer, text, text']) a
			WHERE pronamespace = 'pg_catalog'::regnamespace::oid
				AND proname = ANY (string_to_array('} . join(',', keys %names) . q{', ','))
		LOOP
			EXECUTE pg_catalog.format(trap, name, operands);
		END LOOP;
	END $do$}, 'planted');

# An aggregate's transition function is looked up as if it were called.
sql($node, "$as_owner CREATE FUNCTION $_(ulid, anyelement) RETURNS ulid
	LANGUAGE plpgsql AS \$\$BEGIN RAISE 'trap'; END\$\$", 'planted')
  for qw(ulid_smaller ulid_larger);
like(error_of($node, "$as_owner SELECT to_regprocedure('now()')", 'planted'), qr/trap/, 'the traps are set');
is(error_of($node, "$as_owner ALTER EXTENSION ulid UPDATE", 'planted'), '', 'the update springs none');
is(sql($node, $version, 'planted'), '1.4', 'and is done');

# Until the update, the names that it adds are free for anyone to take.
at_first_version('squatted');
is( error_of($node, $as_owner . q{
		CREATE TABLE events AS SELECT gen_ulid() AS id FROM generate_series(1, 1000);
		ALTER EXTENSION ulid UPDATE TO '1.2';
		CREATE INDEX ON events (id);
		CREATE FUNCTION ulid_day_limit(anyelement, boolean, boolean, text) RETURNS ulid_boundary
			LANGUAGE plpgsql AS $$BEGIN RAISE 'trap'; END$$;
		RESET SESSION AUTHORIZATION;
		SET enable_seqscan = off;
		SELECT FROM events WHERE id::timestamptz::date >= current_date}, 'squatted'),
	'', 'the planner does not call an impostor');
like(error_of($node, "$as_owner ALTER EXTENSION ulid UPDATE", 'squatted'),
	qr/42723/, 'and the update does not adopt it');

# As pg_upgrade leaves a database that comes from before 18
if ($node->pg_version >= 18)
{
	my $added = 'SELECT count(*) FROM pg_amproc WHERE oid >= 16384 AND amprocnum IN (6, 12) AND amproc < 16384';

	at_first_version('lacking');
	sql($node, qq{SET search_path = $schema;
		ALTER EXTENSION ulid UPDATE TO '1.3';
		ALTER OPERATOR FAMILY ulid_ops USING btree DROP FUNCTION 6 (ulid, ulid);
		ALTER OPERATOR FAMILY ulid_ops USING gist DROP FUNCTION 12 ("any", "any")}, 'lacking');
	is(sql($node, $added, 'lacking'), 0, 'a database lacks the two support functions');
	is(sql($node, "$as_owner ALTER EXTENSION ulid UPDATE; $added", 'lacking'), 2, 'the update adds them');
}

done_testing();
