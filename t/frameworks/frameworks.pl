# The manual's recipes for Django, SQLAlchemy, TypeORM and Drizzle, as they stand.
#
# Each has two blocks of code: the models, and statements that insert an event
# with its user and then set "recent".  $ULID_PYTHON has the Python packages.
use strict;
use warnings;

use Cwd qw(getcwd);
use File::Basename qw(dirname);
use File::Path qw(make_path);
use PostgreSQL::Test::Utils;
use Test::More;
use UlidTest qw(start_node sql examples);

my $node = start_node('frameworks');
my $modules = getcwd() . '/t/frameworks/node_modules';
my $python = $ENV{ULID_PYTHON};
my $since = "from datetime import *\nsince = datetime.now(timezone.utc) - timedelta(hours=1)\n";
my ($folder, $database);

sub start_project
{
	($database, my %files) = @_;
	$folder = PostgreSQL::Test::Utils::tempdir();

	sql($node, "CREATE DATABASE $database");
	sql($node, 'CREATE EXTENSION ulid', $database);
	symlink $modules, "$folder/node_modules" or die $!;
	for my $name (keys %files)
	{
		make_path(dirname("$folder/$name"));
		append_to_file("$folder/$name", $files{$name});
	}
	return;
}

# What a shell command prints in the project's folder; dies if it fails.
sub run_in_project
{
	my ($command) = @_;
	my $output;

	local @ENV{qw(PGHOST PGPORT PGDATABASE PGUSER)} = ($node->host, $node->port, $database, sql($node, 'SELECT current_user'));
	local $ENV{DATABASE_URL} = "postgresql:///$database";
	local $ENV{PYTHONPATH} = $folder;
	IPC::Run::run([ 'sh', '-ec', "cd '$folder'; $command" ], '<', \undef, '>&', \$output) or die "$command: $output";
	return $output;
}

# The command must print the one recent event and its user, and not an old one.
sub check_use
{
	my ($command, $prefix) = @_;
	my ($users, $events) = $prefix ? ("${prefix}user", "${prefix}event") : qw(users events);

	sql($node, "INSERT INTO $users VALUES (ulid_min('2020-01-01')); INSERT INTO $events SELECT id, id FROM $users", $database);
	is( run_in_project($command),
		sql($node, "SELECT id || ' ' || user_id FROM $events WHERE id <> user_id", $database) . "\n",
		"$database: the default, the relation and the window");
	is( sql($node, "SELECT count(*) FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = conkey[1]
			WHERE contype IN ('p', 'f') AND atttypid = 'ulid'::regtype", $database),
		3, "$database: two keys and a foreign key are ulids");
	return;
}

my ($models, $use) = examples('docs/clients/python.md', 'python', 'Django');
start_project(
	'django',
	'shop/models.py' => $models,
	'settings.py' => "INSTALLED_APPS = ['shop']\nDATABASES = {'default': {'ENGINE': 'django.db.backends.postgresql', 'NAME': 'django'}}\n",
	'shop/__init__.py' => '',
	'use.py' => "import django\ndjango.setup()\nfrom shop.models import *\n$since${use}for e in recent: print(e.id, e.user.id)\n");
my $django = "export DJANGO_SETTINGS_MODULE=settings; $python";
run_in_project("$django -m django makemigrations shop; $django -m django migrate");
like(run_in_project("$django -m django makemigrations --check"), qr/No changes detected/, 'django: the second diff is empty');
check_use("$django use.py", 'shop_');

($models, $use) = examples('docs/clients/python.md', 'python', 'SQLAlchemy');
start_project(
	'sqlalchemy',
	'models.py' => $models,
	'use.py' => "from sqlalchemy import *\nfrom sqlalchemy.orm import Session\nfrom models import *\n"
	  . "session = Session(create_engine('postgresql+psycopg://'))\n$since${use}for e in recent: print(e.id, e.user.id)\n");
run_in_project(<<"END");
	$python -m alembic init migrations
	sed -i 's|^sqlalchemy.url.*|sqlalchemy.url = postgresql+psycopg://|' alembic.ini
	sed -i 's/^target_metadata = None/import models; target_metadata = models.Base.metadata/' migrations/env.py
	sed -i 's/^import sqlalchemy as sa/&\\nimport models/' migrations/script.py.mako
	$python -m alembic revision --autogenerate
	$python -m alembic upgrade head
END
my $diff = run_in_project("$python -m alembic check");
like($diff, qr/No new upgrade operations/, 'sqlalchemy: the second diff is empty');
unlike($diff, qr/Did not recognize/, 'sqlalchemy: the type is recognised');
check_use("$python use.py");

my %module = ('package.json' => '{"type": "module"}');
$since = 'const since = new Date(Date.now() - 3600_000);';

($models, $use) = examples('docs/clients/node.md', 'js', 'TypeORM');
start_project(
	'typeorm', %module,
	'source.js' => $models,
	'use.js' => "import { Raw } from 'typeorm'; import { source, User, Event } from './source.js';
		await source.initialize(); $since $use
		for (const e of recent) console.log(e.id, e.user.id);
		await source.destroy();");
my $typeorm = 'node node_modules/typeorm/cli.js -d source.js';
run_in_project("$typeorm schema:sync");
like(run_in_project("$typeorm schema:log"), qr/schema is up to date/, 'typeorm: the second diff is empty');
check_use('node use.js');

($models, $use) = examples('docs/clients/node.md', 'js', 'Drizzle');
start_project(
	'drizzle', %module,
	'schema.js' => $models,
	'use.js' => "import { eq, gte, sql } from 'drizzle-orm'; import { drizzle } from 'drizzle-orm/node-postgres';
		import { users, events } from './schema.js';
		const db = drizzle(process.env.DATABASE_URL); $since $use
		for (const row of recent) console.log(row.events.id, row.users.id);
		await db.\$client.end();");
my $push = 'node node_modules/drizzle-kit/bin.cjs push --dialect postgresql --schema schema.js --url "$DATABASE_URL"';
like(run_in_project($push), qr/Changes applied/, 'drizzle: the first push makes the tables');
like(run_in_project($push), qr/No changes detected/, 'drizzle: the second diff is empty');
check_use('node use.js');

done_testing();
