# Configures and builds. Sourced by ./dev.

# configure FOLDER [CMAKE_OPTION...]
configure() {
    local folder=$1 prefix
    need_commands cc:build-essential cmake ninja:ninja-build pkg-config curl
    pkg-config --exists cmocka || need_packages libcmocka-dev
    # These headers hold only constants, so any version will do. They come from the system because
    # conda-forge has no version that its SPIRV-Tools accepts.
    pkg-config --exists SPIRV-Headers || need_packages spirv-headers
    prefix=$(library_prefix)
    local options=(-G Ninja "-DCMAKE_PREFIX_PATH=$prefix" "${@:2}")
    if command -v ccache >/dev/null; then
        options+=(-DCMAKE_C_COMPILER_LAUNCHER=ccache)
    fi

    local stamp=$folder/CMakeFiles/dev-options
    if [[ -e $folder/build.ninja && -e $stamp && $(<"$stamp") == "${options[*]}" ]]; then
        return
    fi
    # Without --fresh, CMake would keep the libraries that it found under another prefix.
    cmake --fresh --log-level=NOTICE -S "$root" -B "$folder" "${options[@]}" >&2
    echo "${options[*]}" >"$stamp"
}

command_build() {
    configure "$root/build"
    ninja -C "$root/build" "$@" >&2
}

# Builds the programs and the library that users need, without the tests.
build_product() {
    command_build gpuserve gpuctl gpuserve_client
}

command_abi() {
    need_commands abidw:abigail-tools python3
    command_build gpuserve_client
    python3 "$root/tools/abi.py" --update "$root"/{client/abi.txt,build/lib/libgpuserve.so}
}

command_generate() {
    need_commands git python3
    python3 "$root/tools/generate_ops.py"
    # Starting from the committed record lets a new op's fields change until it is committed too.
    git -C "$root" checkout --quiet HEAD -- client/abi.txt || true
    command_abi
}

command_serve() {
    build_product
    exec "$root/build/bin/gpuserve" "$@"
}
