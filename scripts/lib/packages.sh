# shellcheck shell=bash
# Find PostgreSQL and the other programs needed; on Debian and Ubuntu, install
# the missing ones.

die() {
	echo "error: $*" >&2
	exit 1
}

have() {
	command -v "$1" >/dev/null
}

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

can_install() {
	have apt-get && { [ "$(id -u)" = 0 ] || have sudo; }
}

update_package_lists() {
	[ -n "${lists_updated-}" ] || as_root apt-get update -qq
	lists_updated=yes
}

# install_packages PACKAGE...: those that are not installed yet
install_packages() {
	local package missing=() status=0
	local no_cluster=/etc/postgresql-common/createcluster.d/zz-ulid-$$.conf

	for package; do
		[ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
			missing+=("$package")
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	can_install || die "please install these (Debian's names): ${missing[*]}"

	echo "Installing missing packages: ${missing[*]}"
	update_package_lists
	# Left alone, the server's package would create and start a cluster.
	as_root mkdir -p "${no_cluster%/*}"
	echo 'create_main_cluster = false' | as_root tee "$no_cluster" >/dev/null
	# And apt would upgrade, and so restart, a server along with its headers.
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-upgrade \
		-o APT::Get::Upgrade-By-Source-Package=false -o DPkg::Lock::Timeout=600 \
		--no-install-recommends "${missing[@]}" >/dev/null || status=$?
	as_root rm -f "$no_cluster"
	[ $status = 0 ] || die "could not install: ${missing[*]}"
}

# need PROGRAM PACKAGE...
need() {
	have "$1" || install_packages "${@:2}"
}

# from_conda FOLDER PACKAGE...
from_conda() {
	have micromamba || die "micromamba is needed, to get from conda-forge: ${*:2}"
	micromamba create -y -q -p "$1" --override-channels -c conda-forge "${@:2}" >&2
}

major_of() {
	"$1" --version | sed -E 's/^PostgreSQL ([0-9]+).*/\1/'
}

# Does this pg_config belong to a supported server that has its headers?
is_usable() {
	have "$1" && [ "$(major_of "$1" 2>/dev/null)" -ge 15 ] 2>/dev/null &&
		[ -x "$("$1" --bindir)/postgres" ] &&
		[ -f "$("$1" --includedir-server)/postgres.h" ]
}

# The newest server installed from packages, or else the one on offer
packaged_major() {
	local major

	major=$(printf '%s\n' /usr/lib/postgresql/*/bin/postgres | cut -d/ -f5 | sort -n | tail -n 1)
	if ! [ "$major" -ge 15 ] 2>/dev/null; then
		major=$(apt-cache depends postgresql | sed -nE 's/.*Depends: postgresql-([0-9]+)$/\1/p')
	fi
	echo "$major"
}

usable_pg_config() {
	local candidate

	for candidate; do
		if is_usable "$candidate"; then
			echo "$("$candidate" --bindir)/pg_config"
			return
		fi
	done
	return 1
}

# Gets what a build needs, and sets PG_CONFIG to a full path.
find_postgres() {
	local major packages=()

	have make || packages+=(make)
	have cc || packages+=(gcc libc6-dev)

	if [ -n "${PG_CONFIG-}" ]; then
		PG_CONFIG=$(usable_pg_config "$PG_CONFIG") ||
			die "PG_CONFIG is not that of PostgreSQL 15 or later with its server and server headers"
	elif ! PG_CONFIG=$(usable_pg_config pg_config /usr/lib/postgresql/*/bin/pg_config); then
		can_install ||
			die "please install a C compiler, make, and PostgreSQL 15 or later with its server headers" \
				"(on Debian: gcc libc6-dev make postgresql-NN postgresql-server-dev-NN)"
		update_package_lists
		major=$(packaged_major)
		[ "$major" -ge 15 ] 2>/dev/null ||
			die "this system's packages offer no PostgreSQL 15 or later; install one and set PG_CONFIG"
		packages+=("postgresql-$major" "postgresql-server-dev-$major")
		PG_CONFIG=/usr/lib/postgresql/$major/bin/pg_config
	fi
	[ ${#packages[@]} = 0 ] || install_packages "${packages[@]}"
}
