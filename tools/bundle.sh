# Packs a build so that it runs from any folder of another machine. Sourced by ./dev.

# The C library belongs to the machine, whose GPU driver is built against it.
glibc_libraries='^(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|util))\.so'

# bundle_libraries FOLDER PROGRAM...
bundle_libraries() {
    local needed name path
    needed=$(ldd "${@:2}" | sed -nE 's/^\s*(\S+) => (.*) \(0x.*/\1 \2/p' | sort -u)
    while read -r name path; do
        [[ $name =~ $glibc_libraries ]] || install "$path" "$1/$name"
    done <<<"$needed"
}

command_bundle() {
    (($# == 1)) || die "usage: ./dev bundle DIR"
    need_commands git patchelf strip:binutils xz:xz-utils
    command_build

    local stage=$root/build/bundle/gpuserve
    rm -rf "$stage"
    mkdir -p "$1" "$stage"/{bin,lib}
    install "$root"/build/bin/* "$stage/bin"
    bundle_libraries "$stage/lib" "$root"/build/bin/*
    strip --strip-unneeded "$stage"/{bin,lib}/*
    patchelf --set-rpath "\$ORIGIN/../lib" "$stage"/{bin,lib}/*
    git -C "$root" ls-files -z LICENSE pyproject.toml proto/routes.def deploy examples kernels/bench tests/{conftest.py,e2e,bench} |
        (cd "$root" && xargs -0 cp --parents --target-directory "$stage")

    tar -C "$stage/.." --owner=0 --group=0 -I 'xz -T0' -cf - gpuserve >"$1/gpuserve.tar.xz"
    say "Wrote $1/gpuserve.tar.xz ($(du -h "$1/gpuserve.tar.xz" | cut -f1))"
}
