# Formats and checks the sources. Sourced by ./dev.

# select_files [FILE...]
# Sets $files to the given files, or else to all of the project's, and changes to the project's root.
select_files() {
    local file listing
    if (($#)); then
        listing=$(realpath --canonicalize-existing --relative-to="$root" -- "$@")
    else
        listing=$(git -C "$root" ls-files --cached --others --exclude-standard)
    fi
    cd "$root" || exit
    files=()
    while read -r file; do
        if [[ -f $file ]]; then
            files+=("$file")
        elif [[ -d $file ]]; then
            mapfile -tO "${#files[@]}" files < <(git ls-files -co --exclude-standard "$file")
        fi
    done <<<"$listing"
}

# on_files REGEX COMMAND...
# Runs the command on those of $files that match, if any do.
on_files() {
    local file matching=()
    for file in "${files[@]}"; do
        [[ ! $file =~ $1 ]] || matching+=("$file")
    done
    ((${#matching[@]} == 0)) || "${@:2}" "${matching[@]}"
}

need_formatters() {
    need_commands git
    # Versions of clang-format disagree, so it is pinned along with the Python tools.
    PATH=$(python_environment "$root/tools/requirements.txt")/bin:$PATH
}

# The extra argument overrides the planner's -ftrivial-auto-var-init=zero, which clang 14 refuses.
run_clang_tidy() {
    printf '%s\0' "$@" | xargs -0 -n1 -P "$(nproc)" clang-tidy -p build --quiet \
        --extra-arg=-ftrivial-auto-var-init=uninitialized 2>&1 |
        sed -E '/^[0-9]+ warnings? generated\.$/d'
}

run_mypy() {
    local file checked=()
    for file; do
        [[ $file == tests/* ]] || checked+=("$file")
    done
    ((${#checked[@]} == 0)) || mypy --no-error-summary "${checked[@]}"
}

# The files in tools/ share their variables, so they are checked together, through ./dev.
run_shellcheck() {
    local file scripts=()
    for file; do
        [[ $file == tools/*.sh ]] || scripts+=("$file")
    done
    shellcheck --external-sources --check-sourced dev "${scripts[@]}"
}

command_format() {
    need_formatters
    select_files "$@"
    on_files '\.[ch]$' clang-format -i
    on_files '\.py$' ruff check --quiet --select I --fix
    on_files '\.py$' ruff format --quiet
}

command_lint() {
    need_commands clang-tidy shellcheck
    need_formatters
    configure "$root/build"
    ninja -C "$root/build" build.ninja >/dev/null # Brings compile_commands.json up to date.
    select_files "$@"

    local failed=()
    on_files '\.[ch]$' clang-format --dry-run --Werror || failed+=(clang-format)
    on_files '\.[ch]$' python3 tools/check_layers.py || failed+=(layers)
    python3 tools/generate_ops.py --check || failed+=("generated files")
    on_files '\.py$' ruff format --quiet --check || failed+=("ruff format")
    on_files '\.py$' ruff check --quiet || failed+=("ruff check")
    on_files '\.py$' run_mypy || failed+=(mypy)
    on_files '^dev$|^\.ci/run$|\.sh$' run_shellcheck || failed+=(shellcheck)
    on_files '\.c$' timed clang-tidy run_clang_tidy || failed+=(clang-tidy)
    ((${#failed[@]} == 0)) || die "lint failed: ${failed[*]} (./dev format mends formatting)"
    say "Lint is clean"
}
