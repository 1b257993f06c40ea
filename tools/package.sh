# Makes the wheel, and the tarball and the .debs from what `cmake --install` gives. Sourced by ./dev.

# start_packing [--quick] [DIR]
# Builds the product. Sets $out to DIR, $level to xz's compression level, and $stage to a temporary
# folder that is removed on exit.
start_packing() {
    level=6
    if [[ ${1:-} == --quick ]]; then
        level=0
        shift
    fi
    [[ $# -le 1 && ${1:-} != -* ]] || die "expected [--quick] [DIR], and got: $*"
    out=${1:-$root/build/packages}
    need_commands patchelf python3 strip:binutils xz:xz-utils
    command_build gpuserve_client{,_static} {gpuserve,gpuctl,libgpuserve}_manual
    mkdir -p "$out"
    umask 022
    stage=$(mktemp -d)
    trap 'rm -rf "$stage"' EXIT
}

# install_component client|daemon TREE
install_component() {
    cmake --install "$root/build" --component "$1" --prefix "$2" --strip >/dev/null
    [[ $1 != client ]] || strip --strip-debug "$2/lib/libgpuserve.a"
}

# carry_libraries TREE
# Makes the tree's programs and libgpuserve.so independent of this machine.
carry_libraries() {
    local prefix programs=("$1"/bin/*)
    prefix=$(library_prefix)
    # ldd is run on the programs in build/, whose rpaths still lead to their libraries.
    python3 "$root/tools/package/carry.py" "$1" "$prefix" "${programs[@]/#"$1"/"$root/build"}"
    patchelf --set-rpath "\$ORIGIN/../lib/gpuserve" "${programs[@]}"
    [[ ! -e $1/lib/libgpuserve.so ]] ||
        patchelf --set-rpath "\$ORIGIN/gpuserve" "$(realpath "$1/lib/libgpuserve.so")"
}

# stage_tarball TREE
stage_tarball() {
    install_component daemon "$1"
    install_component client "$1"
    carry_libraries "$1"
}

# write_tarball TREE FILE
write_tarball() {
    tar -C "${1%/*}" --sort=name --owner=0 --group=0 -I "xz -T0 -$level" -cf - "${1##*/}" >"$2"
    say_written "$2"
}

say_written() {
    say "Wrote $1 ($(du -h "$1" | cut -f1))"
}

# The daemon's package bundles its libraries, since Debian 12's are too old for tensor cores.
stage_daemon_deb() {
    install_component daemon "$1/usr"
    carry_libraries "$1/usr"
    install -Dm644 -t "$1/etc" "$1/usr/share/gpuserve/gpuserve.conf"
    install -Dm644 -t "$1/lib/systemd/system" "$1/usr/share/gpuserve/gpuserve@.service"
    rm -r "$1/usr/share/gpuserve"
}

# The client's package uses Debian's libraries, so that a user's program does not end up with a
# second libcurl or OpenSSL.
stage_client_deb() {
    install_component client "$1/usr"
    patchelf --remove-rpath "$1/usr/bin/gpuctl" "$(realpath "$1/usr/lib/libgpuserve.so")"
}

# write_deb TREE VERSION, where the tree has the package's name.
write_deb() {
    local name=${1##*/} compressor=xz architecture glibc size file
    architecture=$(dpkg --print-architecture)
    glibc=$(find "$1/usr" -type f \( -path '*/bin/*' -o -name '*.so*' \) -exec objdump -p {} + |
        sed -n 's/.* GLIBC_\([0-9.]*\)$/\1/p' | sort -V | tail -n 1)
    gzip -9nr "$1/usr/share/man"
    mv "$1/usr/share/zsh/"{site-functions,vendor-completions}
    mv "$1/usr/share/doc/$name/"{LICENSE,copyright}
    size=$(du -sk "$1" | cut -f1)

    cp -r "$root/tools/package/$name" "$1/DEBIAN"
    sed -i "s/@VERSION@/$2/; s/@ARCHITECTURE@/$architecture/; s/@GLIBC@/$glibc/; s/@SIZE@/$size/" \
        "$1/DEBIAN/control"
    (cd "$1" && find . -type f ! -path './DEBIAN/*' -printf '%P\0' | sort -z | xargs -0 md5sum) \
        >"$1/DEBIAN/md5sums"
    file=$out/${name}_$2_$architecture.deb
    ((level)) || compressor=none
    dpkg-deb --root-owner-group "-Z$compressor" --build "$1" "$file" >/dev/null
    say_written "$file"
}

# write_wheel VERSION
write_wheel() {
    local environment
    environment=$(python_environment "$root/tools/package/requirements.txt")
    out=$(realpath "$out")
    (cd "$root" && "$environment/bin/hatchling" build --target wheel --directory "$out" >/dev/null)
    say_written "$out/gpuserve-$1-py3-none-any.whl"
}

command_package() {
    local level out version name
    need_commands dpkg-deb:dpkg
    start_packing "$@"
    version=$("$root/build/bin/gpuserve" --version | cut -d' ' -f2)

    name=gpuserve-$version-linux-$(uname -m)
    stage_tarball "$stage/$name"
    write_tarball "$stage/$name" "$out/$name.tar.xz"
    stage_daemon_deb "$stage/gpuserve"
    write_deb "$stage/gpuserve" "$version"
    stage_client_deb "$stage/gpuserve-client"
    write_deb "$stage/gpuserve-client" "$version"
    write_wheel "$version"
}
