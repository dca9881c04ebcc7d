#!/usr/bin/env bash
# Starts a throwaway PostgreSQL, MariaDB and S3 server (SeaweedFS) on loopback, runs a command, and
# stops them.
#
#   checks/backends.sh cargo test --release --test api -- --include-ignored
#
# The command is given FITD_TEST_DATABASE_URL, FITD_TEST_BLOB_URL and the AWS_* variables, and in
# FITD_TEST_PG_CTL a program that takes `stop`, `start` or `restart` for the database. The database
# offers TLS as `localhost`, under the private authority whose certificate is FITD_TEST_AUTHORITY.
# FITD_TEST_MYSQL_URL is an account of MariaDB that may do anything.
# With `--only-postgres` before the command, the other two are not started.
# PostgreSQL and MariaDB are those on PATH or Debian's. SeaweedFS is $WEED, or `weed` on PATH, or else is
# installed from conda-forge with micromamba.
set -euo pipefail

only_postgres=false
if [[ ${1:-} == --only-postgres ]]; then
  only_postgres=true
  shift
fi
if (($# == 0)); then
  echo "usage: $0 [--only-postgres] COMMAND [ARGUMENT...]" >&2
  exit 2
fi

find_weed() {
  local prefix="${XDG_CACHE_HOME:-$HOME/.cache}/fitd/seaweedfs"
  command -v "${WEED:-weed}" && return
  [[ -x $prefix/bin/weed ]] || micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge seaweedfs >&2
  echo "$prefix/bin/weed"
}

find_pg_ctl() {
  command -v pg_ctl || printf '%s\n' /usr/lib/postgresql/*/bin/pg_ctl | sort --version-sort | tail -n 1
}

# The first of ten free ports, below those that the system hands out.
find_ports() {
  local first port
  while true; do
    first=$((20000 + RANDOM % 1000 * 10))
    for ((port = first; port < first + 10; port++)); do
      (: <"/dev/tcp/127.0.0.1/$port") 2>/dev/null && continue 2
    done
    echo "$first"
    return
  done
}

make_certificates() {
  local new=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2)
  export FITD_TEST_AUTHORITY=$scratch/authority.crt
  "${new[@]}" -subj /CN=authority -keyout "$scratch/authority.key" -out "$FITD_TEST_AUTHORITY"
  "${new[@]}" -subj /CN=localhost -CA "$FITD_TEST_AUTHORITY" -CAkey "$scratch/authority.key" \
    -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE \
    -keyout "$scratch/postgres/server.key" -out "$scratch/postgres/server.crt"
}

start_postgres() {
  local as_owner=()
  mkdir "$scratch/postgres"
  make_certificates 2>"$scratch/openssl.log" || { cat "$scratch/openssl.log" >&2 && exit 1; }
  # PostgreSQL refuses to run as root.
  if ((EUID == 0)); then
    as_owner=(runuser --user postgres --)
    chmod 711 "$scratch"
    chown --recursive postgres "$scratch/postgres"
  fi
  export FITD_TEST_PG_CTL=$scratch/pg_ctl
  {
    printf '#!/usr/bin/env bash\ncd / && exec'
    printf ' %q' "${as_owner[@]}" "$(find_pg_ctl)" --silent --wait --pgdata "$scratch/postgres/data" --log "$scratch/postgres/log"
    printf ' "$@"\n'
  } >"$FITD_TEST_PG_CTL"
  chmod +x "$FITD_TEST_PG_CTL"

  local password=$RANDOM$RANDOM$RANDOM
  echo "$password" >"$scratch/postgres/password"
  "$FITD_TEST_PG_CTL" initdb --options \
    "--username fitd --auth scram-sha-256 --pwfile $scratch/postgres/password --encoding UTF8 --locale C --no-sync"
  cat >>"$scratch/postgres/data/postgresql.conf" <<END
listen_addresses = '127.0.0.1'
port = $ports
unix_socket_directories = ''
max_connections = 300
ssl = on
ssl_cert_file = '$scratch/postgres/server.crt'
ssl_key_file = '$scratch/postgres/server.key'
END
  "$FITD_TEST_PG_CTL" start
  export FITD_TEST_DATABASE_URL="postgres://fitd:$password@127.0.0.1:$ports/postgres"
}

start_mariadb() {
  local options=(--no-defaults --datadir="$scratch/mariadb" --user="$(id --user --name)"
    --innodb-log-file-size=8M --innodb-flush-log-at-trx-commit=0 --skip-name-resolve)
  PATH=$PATH:/usr/sbin
  mariadb-install-db "${options[@]}" --skip-test-db >"$scratch/mariadb.log" 2>&1
  cat >"$scratch/mariadb.sql" <<END
CREATE USER fitd@'127.0.0.1' IDENTIFIED BY '$mariadb_password';
GRANT ALL ON *.* TO fitd@'127.0.0.1';
END
  exec mariadbd "${options[@]}" --bind-address=127.0.0.1 --port=$((ports + 9)) --socket="$scratch/mariadb.sock" \
    --character-set-server=utf8mb4 --init-file="$scratch/mariadb.sql" >>"$scratch/mariadb.log" 2>&1
}

start_seaweed() {
  # Whoever runs this may have real credentials, which nothing here may use.
  unset "${!AWS_@}"
  export AWS_ACCESS_KEY_ID=dummy AWS_SECRET_ACCESS_KEY=dummy AWS_REGION=us-east-1
  export AWS_ENDPOINT="http://127.0.0.1:$((ports + 1))" FITD_TEST_BLOB_URL=s3://fitd
  mkdir "$scratch/seaweed"
  cat >"$scratch/s3.json" <<END
{"identities": [{"name": "test", "actions": ["Admin"], "credentials": [{"accessKey": "dummy", "secretKey": "dummy"}]}]}
END
  "$weed" server -dir="$scratch/seaweed" -ip=127.0.0.1 -ip.bind=127.0.0.1 \
    -master.telemetry=false -master.peers=none -master.volumeSizeLimitMB=1024 -volume.max=64 \
    -s3 -s3.config="$scratch/s3.json" -s3.port.iceberg=0 \
    -s3.localSocket="$scratch/s3.sock" -filer.localSocket="$scratch/filer.sock" \
    -s3.port=$((ports + 1)) -s3.port.grpc=$((ports + 2)) \
    -master.port=$((ports + 3)) -master.port.grpc=$((ports + 4)) \
    -volume.port=$((ports + 5)) -volume.port.grpc=$((ports + 6)) \
    -filer.port=$((ports + 7)) -filer.port.grpc=$((ports + 8)) >"$scratch/seaweed.log" 2>&1 &
  seaweed=$!
}

put() {
  curl --silent --fail --max-time 10 --noproxy '*' --output /dev/null --request PUT \
    --aws-sigv4 aws:amz:us-east-1:s3 --user dummy:dummy --header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' \
    --header 'content-type: text/plain' --data-binary "$2" "$AWS_ENDPOINT/$1"
}

has_bucket() {
  put fitd '' || true
  put fitd/ready yes
}

mariadb_is_ready() {
  grep --quiet --no-messages 'ready for connections' "$scratch/mariadb.log"
}

# Takes a server's name, its process and the test of whether it is ready.
wait_for() {
  local deadline=$((SECONDS + 120))
  until "$3"; do
    if ((SECONDS > deadline)) || ! kill -0 "$2" 2>/dev/null; then
      cat "$scratch/$1.log" >&2
      echo "$1 did not start." >&2
      exit 1
    fi
    sleep 0.5
  done
}

clean_up() {
  [[ -z ${FITD_TEST_PG_CTL:-} ]] || "$FITD_TEST_PG_CTL" stop --mode immediate || true
  local process
  for process in ${seaweed:-} ${mariadb:-}; do
    { kill -KILL "$process" && wait "$process"; } 2>/dev/null || true
  done
  rm -rf "$scratch"
}

unset FITD_TEST_PG_CTL seaweed mariadb
ports=$(find_ports)
scratch=$(mktemp -d)
trap clean_up EXIT
if $only_postgres; then
  start_postgres
  "$@"
  exit
fi
weed=$(find_weed)
start_seaweed
mariadb_password=secret$RANDOM$RANDOM$RANDOM
export FITD_TEST_MYSQL_URL="mysql://fitd:$mariadb_password@127.0.0.1:$((ports + 9))/mysql"
start_mariadb &
mariadb=$!
start_postgres
wait_for seaweed "$seaweed" has_bucket
wait_for mariadb "$mariadb" mariadb_is_ready
"$@"
