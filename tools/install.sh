# Installs the tools and libraries that are missing. Sourced by ./dev.

apt_libraries=(
    libcurl4-openssl-dev libevent-dev libgnutls28-dev libjansson-dev libmicrohttpd-dev
    libseccomp-dev libshaderc-dev libvulkan-dev libxxhash-dev libzip-dev mesa-vulkan-drivers
    spirv-tools zlib1g-dev
    python3-numpy python3-pytest python3-pytest-timeout vulkan-validationlayers
)

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        die "this needs root, and there is no sudo: $*"
    fi
}

# Waits its turn, since two of our commands may run at once and an update does not wait by itself.
run_apt() {
    mkdir -p "$cache"
    (
        flock 9
        as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@"
    ) 9>"$cache/apt.lock"
}

# need_packages PACKAGE...
need_packages() {
    local package missing=()
    for package; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    command -v apt-get >/dev/null ||
        die "there is no apt-get here; install your system's equivalents of: ${missing[*]}"
    say "Installing with apt: ${missing[*]}"
    run_apt update >&2
    run_apt install --no-install-recommends "${missing[@]}" >/dev/null
}

# need_commands COMMAND[:PACKAGE]...
need_commands() {
    local entry packages=()
    for entry; do
        command -v "${entry%:*}" >/dev/null || packages+=("${entry#*:}")
    done
    need_packages "${packages[@]}"
}

# cached_environment RECIPE CREATOR
# Prints the folder that `CREATOR FOLDER RECIPE` has made. Checkouts with the same recipe share it.
cached_environment() {
    local recipe=$1 creator=$2 folder
    folder=$cache/$(sha256sum <"$recipe" | cut -c1-12)
    mkdir -p "$cache"
    (
        flock 9
        if [[ ! -e $folder/.complete ]]; then
            say "Installing ${recipe#"$root/"} into $folder"
            rm -rf "$folder"
            "$creator" "$folder" "$recipe" >&2
            touch "$folder/.complete"
        fi
    ) 9>"$folder.lock"
    echo "$folder"
}

find_conda() {
    command -v micromamba || command -v mamba || command -v conda
}

create_conda_environment() {
    local conda
    conda=$(find_conda) || die "the conda libraries need micromamba, mamba or conda"
    CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
        "$conda" env create --prefix "$1" --file "$2" &>"$1.log" ||
        die "$conda failed (DEV_LIBRARIES=apt does without it): $(tail -n 20 "$1.log")"
    # Besides the system's folders, where a real GPU's driver is, conda's Vulkan loader searches
    # its own etc/. But conda's CPU driver and layers are described in share/.
    mkdir -p "$1/etc"
    ln -s ../share/vulkan "$1/etc/vulkan"
    # Under ASan, dlopen ignores the loader's rpath, and a bare name would find the system's layer.
    sed -i "s|\"libVkLayer|\"$1/lib/libVkLayer|" "$1"/share/vulkan/explicit_layer.d/*.json
}

# Only the packages that the recipe lists, without what they depend on.
create_bare_conda_environment() {
    local packages
    mapfile -t packages < <(grep -v '^#' "$2")
    "$(find_conda)" create --yes --prefix "$1" --no-deps --override-channels \
        --channel conda-forge "${packages[@]}" &>"$1.log" ||
        die "cannot install $2: $(tail -n 20 "$1.log")"
}

create_python_environment() {
    python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv
    python3 -m venv "$1"
    "$1/bin/pip" install --quiet --disable-pip-version-check --requirement "$2"
}

# The same, but sooner: it borrows the linters' pip, and compiles nothing ahead.
create_bare_python_environment() {
    local linters
    linters=$(cached_environment "$root/tools/requirements.txt" create_python_environment)
    python3 -m venv --without-pip "$1"
    "$linters/bin/pip" --python "$1/bin/python3" install --quiet --disable-pip-version-check \
        --no-compile --requirement "$2"
}

# Prints conda or apt.
library_source() {
    case ${DEV_LIBRARIES:-} in
    conda | apt) echo "$DEV_LIBRARIES" ;;
    "") if find_conda >/dev/null; then echo conda; else echo apt; fi ;;
    *) die "DEV_LIBRARIES is '$DEV_LIBRARIES'; it can be conda or apt" ;;
    esac
}

# Prints the prefix under which the libraries, and a Python for the tests, are installed.
library_prefix() {
    local source
    source=$(library_source)
    if [[ $source == conda ]]; then
        cached_environment "$root/environment.yml" create_conda_environment
    else
        need_packages "${apt_libraries[@]}"
        echo /usr
    fi
}
