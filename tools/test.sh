# Runs the tests in each configuration. Sourced by ./dev.

# For the unit tests that open a device. The end-to-end harness sets the same for its daemons.
checked_variables=(
    "LSAN_OPTIONS=print_suppressions=0:suppressions='$root/tests/leaks.supp'"
    VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
    VK_KHRONOS_VALIDATION_VALIDATE_SYNC=true
    VK_LOADER_DISABLE_DYNAMIC_LIBRARY_UNLOADING=1
)

# use_configuration plain|checked|apt
# Sets $folder and configures it.
use_configuration() {
    case $1 in
    plain)
        folder=$root/build
        configure "$folder"
        ;;
    checked)
        folder=$root/build-checked
        configure "$folder" -DGPUSERVE_SANITIZE=address,undefined -DGPUSERVE_VALIDATE=ON
        ;;
    apt)
        folder=$root/build-apt
        DEV_LIBRARIES=apt configure "$folder"
        ;;
    esac
}

# The test of a real model needs libraries of its own. Only the plain configuration runs it.
use_model_libraries() {
    [[ -n ${E2E_MODEL_PYTHON:-} ]] || E2E_MODEL_PYTHON=$(
        cached_environment "$root/tests/e2e/requirements.txt" create_python_environment
    )/bin/python3
    export E2E_MODEL_PYTHON
}

# test_configuration NAME JOBS
test_configuration() {
    local folder
    use_configuration "$1"
    ninja -C "$folder" -j "$2"
    [[ $1 != plain ]] || use_model_libraries
    [[ $1 != checked ]] || export "${checked_variables[@]}"
    ctest --test-dir "$folder" --parallel "$2" --output-on-failure --no-tests=error
    # The end-to-end harness reads its daemons' logs; a unit test's log ends up here.
    if grep 'vulkan validation:' "$folder/Testing/Temporary/LastTest.log"; then
        die "the validation layers reported the above"
    fi
}

# test_with_pytest NAME PYTEST_ARGUMENT...
test_with_pytest() {
    local folder prefix options=()
    use_configuration "$1"
    ninja -C "$folder"
    prefix=$(library_prefix)
    [[ $1 != plain || (${*:2} == *.py* && ${*:2} != *_model.py*) ]] || use_model_libraries
    [[ $1 != checked ]] || options=(--validate)
    # Debian's pytest finds the suite's own options only if it is given a path.
    [[ ${*:2} == *e2e* || ${*:2} == *.py* ]] || options+=("$root/tests/e2e")
    GPUSERVE_BIN_DIR=$folder/bin "$prefix/bin/python3" -m pytest "${options[@]}" "${@:2}"
}

# Much of a run is a driver compiling on one thread, so configurations side by side fill the cores
# better than they would in turn. Each one's output is held back so that they do not interleave.
test_all_configurations() {
    local names=(plain checked) name folder source failed=()
    local -A pids logs
    source=$(library_source)
    [[ $source == apt ]] || names+=(apt)

    # All installing comes first: it must not change the drivers under a running test.
    for name in "${names[@]}"; do
        use_configuration "$name"
        logs[$name]=$folder/test.log
    done
    for name in "${names[@]}"; do
        say "Testing $name; follow it in ${logs[$name]}"
        test_configuration "$name" $((($(nproc) + 1) / 2)) &>"${logs[$name]}" &
        pids[$name]=$!
    done
    for name in "${names[@]}"; do
        wait "${pids[$name]}" || failed+=("$name")
        say "Results of $name"
        grep -Ev '^\[[0-9]+/[0-9]+\] |^ +Start +[0-9]+: ' "${logs[$name]}"
    done
    ((${#failed[@]} == 0)) || die "tests failed in: ${failed[*]}"
}

command_test() {
    local name=plain
    case ${1:-} in
    --all)
        (($# == 1)) || die "test --all takes no further arguments"
        test_all_configurations
        return
        ;;
    --checked)
        name=checked
        shift
        ;;
    esac
    if (($#)); then
        test_with_pytest "$name" "$@"
    else
        test_configuration "$name" "$(nproc)"
    fi
}
