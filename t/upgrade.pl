# pg_upgrade, from the installation under $ULID_OLD_INSTALL or else from this one.
use strict;
use warnings;

use Cwd qw(getcwd);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Restored qw(create_original check_restored);
use Test::More;
use UlidTest qw(sql error_of examples);

my $old = PostgreSQL::Test::Cluster->new('old', install_path => $ENV{ULID_OLD_INSTALL});
my $new = PostgreSQL::Test::Cluster->new('new');

# The two must agree on checksums, whose default depends on the version.
for my $node ($old, $new)
{
	$node->init(extra => [qw(--data-checksums --no-locale --encoding=UTF8)]);
	$node->append_conf('postgresql.conf', "timezone = UTC\njit = off");
}

$old->start;
my $fingerprint = create_original($old);

# Recent minor releases put a private option on every column of every type,
# which the pg_dump of an earlier minor release would try to restore.
sql($old, "UPDATE pg_attribute SET attoptions = NULL WHERE attoptions[1] LIKE 'pg_attver=%'", 'original');
$old->stop;

my $project = getcwd();
chdir $new->basedir or die $!;
command_ok(
	[   'pg_upgrade', '--no-sync', '--socketdir', $new->host,
		'-b', $old->config_data('--bindir'), '-d', $old->data_dir, '-p', $old->port,
		'-B', $new->config_data('--bindir'), '-D', $new->data_dir, '-P', $new->port
	],
	'pg_upgrade from ' . $old->pg_version . ' to ' . $new->pg_version)
  or diag grep { /error/i } map { split /^/, slurp_file($_) } glob $new->data_dir . '/pg_upgrade_output.d/*/log/*';
chdir $project or die $!;

$new->start;
check_restored($new, 'original', $fingerprint);

if ($new->pg_version >= 18)
{
	my $temporal = 'CREATE TABLE versions (id ext.ulid, valid int4range, PRIMARY KEY (id, valid WITHOUT OVERLAPS))';

	if ($old->pg_version < 18)
	{
		like(error_of($new, $temporal, 'original'), qr/ERROR:  42704/, 'temporal keys need a step');
		sql($new, join('', 'SET search_path = ext;', examples('docs/operations.md', 'sql', 'pg_upgrade')), 'original');
	}
	is(error_of($new, $temporal, 'original'), '', 'temporal keys work');
}

is( sql($new, "SELECT bool_and(amvalidate(oid)) FROM pg_opclass WHERE opcintype = 'ext.ulid'::regtype", 'original'),
	't', 'the operator classes are valid');
is( sql($new, 'DROP EXTENSION ulid CASCADE; SELECT count(*) FROM pg_operator WHERE oid >= 16384', 'original'),
	0, 'the operators still belong to the extension');

done_testing();
