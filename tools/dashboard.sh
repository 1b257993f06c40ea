# Installs what the dashboard is tested with. Sourced by ./dev.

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
