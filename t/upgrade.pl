# pg_upgrade, from the installation under $ULID_OLD_INSTALL or else from this
# one.
use strict;
use warnings;

use Restored qw(new_node upgraded create_original check_restored);
use Test::More;
use UlidTest qw(sql error_of examples);

my $page = 'docs/operations.md';
my ($add_support) = examples($page, 'sql', 'pg_upgrade');
my ($create_types, $find_types, $before_upgrade, $after_upgrade) =
  examples($page, 'sql', 'Types that stop pg_upgrade');

sub in_original
{
	my ($node, $statements) = @_;

	return sql($node, "SET search_path = public, ext; $statements", 'original');
}

my $old = new_node('old', $ENV{ULID_OLD_INSTALL});

$old->start;
my $fingerprint = create_original($old, 'ulid_lower');

# The manual's way round the types that would stop the upgrade, taken by the
# plain role that owns them
my $domains = q{
	SELECT typname, pg_get_expr(typdefaultbin, 0), pg_get_constraintdef(c.oid)
	FROM pg_type t LEFT JOIN pg_constraint c ON contypid = t.oid
	WHERE typname IN ('order_id', 'recent_id') ORDER BY 1};
my ($low, $high) = map { '01HTQW311N1KR5G0Y75M3EF00' . $_ } 'A', 'B';

in_original($old, "CREATE ROLE owner;
	GRANT USAGE, CREATE ON SCHEMA public, ext TO owner;
	SET ROLE owner; $create_types
	INSERT INTO batches VALUES ('$low', '$high', '[$low,$high)');
	ALTER TABLE batches ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY");
my $domains_before = in_original($old, $domains);

is_deeply([ sort split /\n/, in_original($old, "SET ROLE owner; $find_types") ],
	[qw(id_range order_id recent_id)], 'the query finds the types');
is(in_original($old, "SET ROLE owner; $before_upgrade $find_types"),
	'', 'and none after the steps');

# An upgrade keeps only the dependencies that the server itself records, so a
# second one could fail where the first did not.
my $new = upgraded(upgraded($old, 'between'), 'new');

check_restored($new, 'original', $fingerprint);

in_original($new, "SET ROLE owner; $after_upgrade");
is(in_original($new, $domains),
	$domains_before, 'the domains are as they were');
is(in_original($new, 'TABLE batches'),
	lc($low) . "|$high|[$low,$high)", 'and so are their values');

if ($new->pg_version >= 18)
{
	my $temporal = 'CREATE TABLE versions (id ext.ulid, valid int4range,
		PRIMARY KEY (id, valid WITHOUT OVERLAPS))';

	if ($old->pg_version < 18)
	{
		like(error_of($new, $temporal, 'original'),
			qr/ERROR:  42704/, 'temporal keys need a step');
		in_original($new, $add_support);
	}
	is(error_of($new, $temporal, 'original'), '', 'temporal keys work');
	like(error_of($new, "SET search_path = ext; $add_support", 'original'),
		qr/already exists/, 'the step says so if it is not needed');
}

is( in_original($new, "SELECT bool_and(amvalidate(oid)) FROM pg_opclass
		WHERE opcintype = 'ulid'::regtype"),
	't', 'the operator classes are valid');
is( in_original($new, 'DROP EXTENSION ulid CASCADE;
		SELECT count(*) FROM pg_operator WHERE oid >= 16384'),
	0, 'the operators still belong to the extension');

done_testing();
