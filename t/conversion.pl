# A conversion keeps all that it does not refuse, and is all or nothing.
#
# $ULID_SCHEMAS says how many schemas to generate, and $ULID_SEED is the seed of the first.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Schemas qw(generate);
use Session;
use Test::More;
use UlidTest qw(start_node sql schema_of);

my $node = start_node('conversion');
my $folder = PostgreSQL::Test::Utils::tempdir();
my $convert = "SELECT ulid_migration_sql(ARRAY[current_schema || '.orders.id'], respell => true) \\gexec\n";
my $first = $ENV{ULID_SEED} // 1;
my @seeds = $first .. $first + ($ENV{ULID_SCHEMAS} // 30) - 1;
my (%type, @create, @convert);

sql($node, "CREATE TABLESPACE elsewhere LOCATION '$folder'; CREATE ROLE owner; CREATE ROLE reader;
	GRANT CREATE ON TABLESPACE elsewhere TO owner; CREATE DOMAIN old_id AS text");

# A plain owner makes them all, and converts every other one.
for my $seed (@seeds)
{
	my $enter = "RESET ALL; SET client_min_messages = warning; SET search_path = s$seed, public;";

	($type{$seed}, my $statements) = generate($seed);
	push @create, "RESET ROLE; CREATE SCHEMA s$seed AUTHORIZATION owner; $enter SET ROLE owner; $statements";
	push @convert, "$enter SET ROLE " . ($seed % 2 ? 'owner' : 'NONE') . "; SET default_tablespace = elsewhere; $convert";
}
sql($node, join "\n", @create);
my $before = schema_of($node);
sql($node, join "\n", @convert);
my $after = schema_of($node);

for my $seed (@seeds)
{
	my ($old, $new) = map { [ grep { /\bs$seed\./ } split /;\n/ ] } $before, $after;

	s/\b(id|Order") \Q$type{$seed}\E/$1 public.ulid/g for @$old;
	is_deeply([ sort @$new ], [ sort @$old ], "seed $seed: only the types differ");
}
is( sql($node, 'SELECT count(*) FROM (' . join(' UNION ALL ', map { "TABLE s$_.orders UNION ALL SELECT \"Order\", day FROM s$_.lines" } @seeds)
		  . ") s WHERE id = '01HTQW311N1KR5G0Y75M3EF00H'"),
	4 * @seeds, 'every row is kept');

sql($node, "CREATE TABLE orders (id text PRIMARY KEY); CREATE TABLE lines (id text REFERENCES orders)");
my ($writer, $converter) = map { Session->new($node) } 1, 2;
$before = schema_of($node, '--schema=public');
$writer->ask("BEGIN; INSERT INTO orders VALUES ('legacy')");
$converter->block("\\set ON_ERROR_ROLLBACK on\n$convert");
$writer->ask('COMMIT');
like($converter->result, qr/22P02/, "it waits for a writer, whose row is no id");
is(schema_of($node, '--schema=public'), $before, 'nothing changes, even under ON_ERROR_ROLLBACK');

done_testing();
