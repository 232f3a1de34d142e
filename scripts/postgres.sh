#!/usr/bin/env bash
# A private PostgreSQL for tests, from the system's package.
#
#   postgres.sh run COMMAND...   runs COMMAND with a server at $A2AKIT_TEST_POSTGRES
#   postgres.sh start DIR        starts the server in DIR, which is made first if need be; prints its URL
#   postgres.sh crash DIR        stops it at once, so that its next start must recover
set -euo pipefail

bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
[[ -x $bin/initdb ]] || bin=$(pg_config --bindir 2>/dev/null || true)
if [[ ! -x $bin/initdb ]]; then
    echo "PostgreSQL's server is not installed; on Debian: apt-get install postgresql" >&2
    exit 1
fi

# PostgreSQL refuses to run as root.
as_owner() {
    if ((EUID == 0)); then (cd / && runuser -u postgres -- "$@"); else "$@"; fi
}

start() {
    local dir=$1
    if [[ ! -d $dir/data ]]; then
        mkdir -p "$dir"
        python3 -c 'import secrets; print(secrets.token_hex(16))' >"$dir/password"
        python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])' >"$dir/port"
        chmod 700 "$dir"
        if ((EUID == 0)); then chown -R postgres "$dir"; fi
        as_owner "$bin/initdb" -D "$dir/data" -U a2akit --pwfile "$dir/password" -A md5 \
            -E UTF8 --no-locale --no-sync >/dev/null
    fi
    as_owner "$bin/pg_ctl" start -w -s -D "$dir/data" -l "$dir/log" \
        -o "-h 127.0.0.1 -p $(<"$dir/port") -k '' -N 300" >&2
    echo "postgres://a2akit:$(<"$dir/password")@127.0.0.1:$(<"$dir/port")/postgres"
}

crash() {
    as_owner "$bin/pg_ctl" stop -w -s -m immediate -D "$1/data"
}

case ${1:-} in
start | crash) "$1" "$2" ;;
run)
    shift
    scratch=$(mktemp -d)
    trap 'crash "$scratch" || true; rm -rf "$scratch"' EXIT
    A2AKIT_TEST_POSTGRES=$(start "$scratch")
    export A2AKIT_TEST_POSTGRES A2AKIT_TEST_POSTGRES_SCRIPT
    A2AKIT_TEST_POSTGRES_SCRIPT=$(realpath "$0")
    "$@"
    ;;
*)
    sed -n '2,6s/^# \?//p' "$0" >&2
    exit 2
    ;;
esac
