# Installs the programs that tests/ship checks deploy/ with. Sourced by ./dev.

create_bare_conda_environment() {
    local packages
    mapfile -t packages < <(grep -v '^#' "$2")
    "$(find_conda)" create --yes --prefix "$1" --no-deps --override-channels \
        --channel conda-forge "${packages[@]}" &>"$1.log" ||
        die "cannot install $2: $(tail -n 20 "$1.log")"
}

# Unpacks HAProxy, and the libraries of its that are missing. Installing it would start a service.
unpack_haproxy() {
    local package packages
    apt-cache show haproxy &>/dev/null || run_apt update
    mapfile -t packages < <(xargs apt-get --simulate install --no-install-recommends <"$2" |
        awk '$1 == "Inst" { print $2 }')
    mkdir -p "$1/bin"
    (cd "$1" && apt-get -qq download haproxy "${packages[@]}" 2>"$1.log") ||
        die "cannot download HAProxy: $(<"$1.log")"
    for package in "$1"/*.deb; do
        dpkg-deb --extract "$package" "$1"
        rm "$package"
    done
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
