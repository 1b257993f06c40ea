# Packs the tarball with the tests and their programs, to run on another machine. Sourced by ./dev.

# The tests and benchmarks, and the files that they read.
bundled_sources=(
    tests/{conftest.py,e2e,bench} LICENSE pyproject.toml '*.def' client/python deploy examples kernels/bench
)

command_bundle() {
    local level out
    [[ $# -gt 0 && ${*: -1} != -* ]] || die "usage: ./dev bundle [--quick] DIR"
    need_commands git
    start_packing "$@"
    command_build

    local tree=$stage/gpuserve
    install -Ds -t "$tree/bin" "$root"/build/bin/*
    stage_tarball "$tree"
    git -C "$root" ls-files -z -- "${bundled_sources[@]}" |
        (cd "$root" && xargs -0 cp --parents --target-directory "$tree")
    write_tarball "$tree" "$out/gpuserve.tar.xz"
}
