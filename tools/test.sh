# Runs the tests in each configuration. Sourced by ./dev.

# These are for unit tests that open a device. The end-to-end harness sets the same for its daemons.
checked_variables=(
    "LSAN_OPTIONS=print_suppressions=0:suppressions='$root/tests/leaks.supp'"
    VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
    VK_KHRONOS_VALIDATION_VALIDATE_SYNC=true
    VK_LOADER_DISABLE_DYNAMIC_LIBRARY_UNLOADING=1
)

# The configurations compile the same kernels, so the first leaves them here for the rest.
export E2E_KERNEL_CACHE=${E2E_KERNEL_CACHE:-$root/build/kernel-cache}

need_model_libraries='test_(examples_.*model|python_clients|python_sklearn)\.py'
progress_lines='^\[[0-9]+/[0-9]+\] |^ +Start +[0-9]+: '

# use_configuration plain|checked|threads|apt
# Sets $folder and configures it. Sets $target, $tests, $left_out and $cases to what is built
# and run there. Only the plain one is optimised, which takes the compiler much longer.
use_configuration() {
    target=all tests=. left_out='^$' cases=--skip-exhaustive
    case $1 in
    plain)
        folder=$root/build cases=--sample-exhaustive
        configure "$folder"
        ;;
    checked)
        # The ops have tests of their own, so only the Python package's connections are tested.
        folder=$root/build-checked left_out='test_python_([^c]|c[^l])|test_examples_llama'
        configure "$folder" -DGPUSERVE_SANITIZE=address,undefined -DGPUSERVE_VALIDATE=ON \
            -DCMAKE_BUILD_TYPE=Debug
        ;;
    threads)
        folder=$root/build-threads target=gpuserve tests='^e2e\.test_(queue|merging)'
        configure "$folder" -DGPUSERVE_SANITIZE=thread -DCMAKE_BUILD_TYPE=Debug
        ;;
    apt)
        folder=$root/build-apt cases=--one-case
        # These tests use nothing in the libraries or the driver that the other tests do not.
        left_out='test_(bench|csv|durable|examples|faults|fusion|gpuctl|graphs|queue|shares)'
        left_out+='|test_(gather|safetensors|scatter_add|sort|subgroups|top_k|tuning|views)|^unit\.(engine|plan)'
        left_out+='|test_(holds|merging|plan_reuse|positions|programs|random_merging|lost_work)'
        left_out+='|test_(kernel_constants|reduce_functions|skip_nan|whole_numbers|python_)'
        DEV_LIBRARIES=apt configure "$folder" -DCMAKE_BUILD_TYPE=Debug
        ;;
    esac
}

# test_configuration NAME
test_configuration() {
    local folder target tests left_out cases
    use_configuration "$1"
    timed "Building $1" ninja -C "$folder" "$target"
    locale -a | grep -x tr_TR.utf8 >/dev/null || need_packages locales-all
    export PYTEST_ADDOPTS="$cases ${PYTEST_ADDOPTS:-}"
    use_test_programs
    [[ $1 != plain ]] || use_model_libraries
    [[ $1 != checked ]] || export "${checked_variables[@]}"
    # Many tests spend part of their time waiting, so one more runs at a time than there are cores.
    timed "Testing $1" ctest --test-dir "$folder" -R "$tests" -E "$left_out" \
        --parallel "$(($(nproc) + 1))" --output-on-failure --no-tests=error
    # The end-to-end harness reads its daemons' logs; a unit test's log ends up here.
    if grep 'vulkan validation:' "$folder/Testing/Temporary/LastTest.log"; then
        die "the validation layers reported the above"
    fi
}

# test_with_pytest NAME PYTEST_ARGUMENT...
test_with_pytest() {
    local folder target tests left_out cases prefix options=()
    use_configuration "$1"
    ninja -C "$folder" "${target/all/e2e_programs}"
    [[ $1 != apt ]] || local DEV_LIBRARIES=apt
    prefix=$(library_prefix)
    use_test_programs
    [[ $1 != plain || (${*:2} == *.py* && ! ${*:2} =~ $need_model_libraries) ]] ||
        use_model_libraries
    [[ $1 != checked ]] || options=(--validate)
    # Debian's pytest finds the suite's own options only if it is given a path.
    [[ ${*:2} == *e2e* || ${*:2} == *.py* ]] || options+=("$root/tests/e2e")
    GPUSERVE_BIN_DIR=$folder/bin "$prefix/bin/python3" -m pytest "${options[@]}" "${@:2}"
}

# test_ship [PYTEST_ARGUMENT...]
test_ship() {
    local prefix folders=()
    command_build
    prefix=$(library_prefix)
    use_ship_programs
    [[ $* == *.py* ]] || folders=("$root/tests/ship")
    GPUSERVE_BIN_DIR=$root/build/bin timed "Testing ship" \
        "$prefix/bin/python3" -m pytest "${folders[@]}" "$@"
}

# The configurations run one after another, so that each reuses the kernels compiled before it.
test_all_configurations() {
    local names=(plain checked threads) name source failed=()
    source=$(library_source)
    [[ $source == apt ]] || names+=(apt)
    for name in "${names[@]}"; do
        say "Testing $name"
        # This runs in the background because `set -e` has no effect on the left of ||.
        test_configuration "$name" > >(grep --line-buffered -Ev "$progress_lines") &
        wait $! || failed+=("$name")
    done
    test_ship &
    wait $! || failed+=(ship)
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
    --ship)
        test_ship "${@:2}"
        return
        ;;
    --checked | --threads | --apt)
        name=${1#--}
        shift
        ;;
    esac
    if (($#)); then
        test_with_pytest "$name" "$@"
    else
        test_configuration "$name"
    fi
}
