# Installs the outside programs and libraries that the tests use. Sourced by ./dev.

# Takes promtool out of the first of the recipe's packages that there is. Installing Debian 12's
# would also start a Prometheus server.
unpack_promtool() {
    local package
    apt-cache show prometheus &>/dev/null || run_apt update
    mkdir "$1"
    while read -r package; do
        (cd "$1" && apt-get -qq download "$package" 2>/dev/null) || continue
        dpkg-deb --fsys-tarfile "$1"/*.deb | tar -xC "$1" --strip-components 3 ./usr/bin/promtool
        rm "$1"/*.deb
        return
    done <"$2"
    die "apt has none of the packages in $2"
}

# The test of a real model needs libraries of its own. Only the plain configuration runs it.
use_model_libraries() {
    [[ -n ${E2E_MODEL_PYTHON:-} ]] || E2E_MODEL_PYTHON=$(
        cached_environment "$root/tests/e2e/requirements.txt" create_python_environment
    )/bin/python3
    export E2E_MODEL_PYTHON
}

# What checks the metrics, and what makes certificates.
use_test_programs() {
    need_commands openssl
    if ! command -v promtool >/dev/null && command -v apt-get >/dev/null; then
        PATH+=:$(cached_environment "$root/tools/promtool.txt" unpack_promtool)
    fi
}

# Into a plain folder, for the Python under $prefix, which runs the tests.
install_python_libraries() {
    "$prefix/bin/python3" -m pip install --quiet --disable-pip-version-check --no-compile \
        --root-user-action ignore --target "$1" --requirement "$2"
}

use_dashboard_programs() {
    local prefix source libraries
    prefix=$(library_prefix)
    source=$(library_source)
    [[ $source != apt ]] || need_packages python3-pip
    # It takes longest, and only one core.
    need_packages chromium-headless-shell fonts-dejavu-core &
    libraries=$(
        cache=$cache/$source # Each source has its own version of Python.
        cached_environment "$root/tests/ship/dashboard_requirements.txt" install_python_libraries
    )
    # Without conda, the test that needs it fails, and the others still run.
    ! find_conda >/dev/null ||
        PATH+=:$(cached_environment "$root/tools/biome.txt" create_bare_conda_environment)/bin
    wait $!
    export PYTHONPATH=$libraries${PYTHONPATH:+:$PYTHONPATH}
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

# What the tests in tests/ship/ try the product with.
use_ship_programs() {
    use_test_programs
    use_dashboard_programs
    use_deploy_programs
    # The packages are tried with Debian's own libraries and driver.
    need_packages abigail-tools groff-base libcurl4-openssl-dev libjansson-dev mesa-vulkan-drivers zsh
    E2E_OPENAPI_ENVIRONMENT=$(
        cached_environment "$root/tests/ship/openapi_requirements.txt" create_bare_python_environment
    )
    export E2E_OPENAPI_ENVIRONMENT
}
