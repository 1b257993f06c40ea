# Installs the programs that tests/ship checks deploy/ with. Sourced by ./dev.

create_bare_conda_environment() {
    local packages
    mapfile -t packages < <(grep -v '^#' "$2")
    "$(find_conda)" create --yes --prefix "$1" --no-deps --override-channels \
        --channel conda-forge "${packages[@]}" &>"$1.log" ||
        die "cannot install $2: $(tail -n 20 "$1.log")"
}

# download_packages FOLDER RECIPE
# Fetches the recipe's packages, and those that they need and this machine lacks.
download_packages() {
    mkdir -p "$1/partial"
    xargs apt-get -qq -o Debug::NoLocking=true -o "Dir::Cache::Archives=$1" \
        install --download-only --reinstall --no-install-recommends <"$2" &>"$1.log"
}

# Installing HAProxy would start a service.
unpack_haproxy() {
    local package
    download_packages "$@" || { run_apt update && download_packages "$@"; } ||
        die "cannot download HAProxy: $(<"$1.log")"
    for package in "$1"/*.deb; do
        dpkg-deb --extract "$package" "$1"
        rm "$package"
    done
    mkdir -p "$1/bin"
    printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" exec "%s" "$@"\n' \
        "$1/usr/lib/$(uname -m)-linux-gnu" "$1/usr/sbin/haproxy" >"$1/bin/haproxy"
    chmod +x "$1/bin/haproxy"
}

use_deploy_programs() {
    need_commands curl systemd-analyze:systemd
    command -v haproxy >/dev/null ||
        PATH+=:$(cached_environment "$root/tools/haproxy.txt" unpack_haproxy)/bin
    # Without conda, the tests that need these fail, and the others still run.
    ! find_conda >/dev/null ||
        PATH=$(cached_environment "$root/tools/cluster.txt" create_bare_conda_environment)/bin:$PATH
}
