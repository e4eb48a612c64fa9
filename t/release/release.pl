# What a released version stored still opens, and its programs still run, before
# and after the update.
#
# $ULID_RELEASES has pairs of a version and a server in which it is installed.
# $ULID_OLD_INSTALL is that server with today's version, if it is not this one.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Restored qw(new_node upgraded create_original check_restored);
use Test::More;
use UlidTest qw(sql);

my %installs = split ' ', $ENV{ULID_RELEASES};
my $released;
my $folder = PostgreSQL::Test::Utils::tempdir();
my $catalog = slurp_file('t/release/catalog.sql');
my $version = "SELECT extversion FROM pg_extension WHERE extname = 'ulid'";
my ($current) = slurp_file('ulid.control') =~ /^default_version = '(.*)'/m;

sub check_indexes
{
	my ($node, $when) = @_;
	my $indexed = sql($node, $version, 'original') eq $current;
	my $window = "@ >= now() - interval '30 days' AND @ < now() - interval '29 days'";

	for my $column (qw(btree hash gist grown gin minmax multi bloom))
	{
		my $query = "SELECT count(*) FROM probes p WHERE n = (SELECT n FROM deep WHERE $column = p.id)";

		like(sql($node, "SET enable_seqscan = off; EXPLAIN $query; $query", 'original'),
			qr/Index Cond: \($column = .*\n200\z/s, "$when: $column finds each id");
		next if $column =~ /hash|bloom/;

		my ($by_id, $by_time) = map { 'SELECT n FROM deep WHERE ' . $window =~ s/@/$_/gr } $column, 'at';
		like(
			sql($node, "SET enable_seqscan = off; EXPLAIN $by_id;
				SELECT count(*), array_agg(n ORDER BY n) = ARRAY($by_time ORDER BY n) FROM ($by_id) s", 'original'),
			$indexed ? qr/Index Cond: \(\($column .*\n288\|t\z/s : qr/\n288\|t\z/, "$when: $column gives a window from now()");
	}
	is(sql($node, "SELECT bt_index_parent_check('deep_btree', true, true)", 'original'), '', "$when: amcheck");
	return;
}

# What the released version prints for the programs that were written for it
my $printed;

sub run_programs
{
	my ($node) = @_;

	return sql($node, join('', map { slurp_file("t/release/programs_$_.sql") } grep { $_ le $released } sort keys %installs), 'original');
}

sub check_database
{
	my ($node, $fingerprint, $when) = @_;

	check_indexes($node, $when);
	is(run_programs($node), $printed, "$when: programs print the same");
	check_restored($node, 'original', $fingerprint);

	# That check added a row.
	sql($node, "DELETE FROM events WHERE expires IS NULL", 'original');
	return;
}

sub check_before_and_after_update
{
	my ($node, $fingerprint, $route) = @_;

	is(sql($node, $version, 'original'), $released, "$route: the catalog is the released one");
	check_database($node, $fingerprint, "$route, before the update");

	is(sql($node, "ALTER EXTENSION ulid UPDATE; $version", 'original'), $current, "$route: the update");
	check_database($node, $fingerprint, "$route, after the update");

	sql($node, 'CREATE DATABASE fresh');
	is_deeply(
		[ split /\n/, sql($node, $catalog, 'original') ],
		[ split /\n/, sql($node, "CREATE SCHEMA ext; CREATE EXTENSION ulid SCHEMA ext; $catalog", 'fresh') ],
		"$route: the updated catalog equals a fresh one");
	return;
}

sub check_release
{
	my $old = new_node("old_$released", $installs{$released});

	$old->start;
	my $fingerprint = create_original($old);
	sql($old, slurp_file('t/release/deep.sql'), 'original');
	$printed = run_programs($old);
	$old->command_ok([ 'pg_dump', '-f', "$folder/dump", 'original' ], "a dump by $released");
	sql($old, "COPY deep TO '$folder/binary' (FORMAT binary)", 'original');
	$old->stop;

	# The same files, under today's library
	my $same = PostgreSQL::Test::Cluster->new("same_$released", install_path => $ENV{ULID_OLD_INSTALL});
	$old->backup_fs_cold('files');
	$same->init_from_backup($old, 'files');
	$same->start;
	check_before_and_after_update($same, $fingerprint, "$released, new library");
	$same->stop;

	$old->start;
	my $node = upgraded($old, "upgraded_$released");
	check_before_and_after_update($node, $fingerprint, "$released, pg_upgrade");
	is( sql($node, "CREATE TEMP TABLE copied (LIKE deep); COPY copied FROM '$folder/binary' (FORMAT binary);
			SELECT count(*) FROM (TABLE copied INTERSECT TABLE deep) s", 'original'),
		20000, "$released: the binary form reads back");

	sql($node, 'CREATE DATABASE restored');
	$node->command_ok([ 'psql', '-X', '-v', 'ON_ERROR_STOP=1', '-f', "$folder/dump", 'restored' ], "$released: the dump restores");
	check_restored($node, 'restored', $fingerprint);
	$node->stop;
	return;
}

for my $each (sort keys %installs)
{
	$released = $each;
	check_release();
}

done_testing();
