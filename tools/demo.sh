# A first tour: the daemon, a job through curl, and a benchmark. Sourced by ./dev.

demo_clean_up() {
    if kill "$demo_pid" 2>/dev/null; then
        wait "$demo_pid"
    fi
    rm -rf "$demo_folder"
}

# demo_await_url LOG
demo_await_url() {
    until grep -om1 'listening on http://.*' "$1" | grep -o 'http://.*'; do
        kill -0 "$demo_pid" 2>/dev/null || die "the daemon did not start: $(<"$1")"
        sleep 0.1
    done
}

command_demo() {
    build_product
    PATH=$root/build/bin:$PATH

    demo_folder=$(mktemp -d)
    local log=$demo_folder/log url device size=2048
    : >"$log"
    gpuserve --listen 127.0.0.1:0 --state-dir "$demo_folder/state" 2>>"$log" &
    demo_pid=$!
    trap demo_clean_up EXIT
    url=$(demo_await_url "$log")
    say "Started the daemon"
    cat "$log"

    # A proxy named in the environment has no way to reach this machine's loopback.
    export no_proxy=127.0.0.1
    device=$(curl -fsS "$url/v1/device")
    if [[ $device =~ \"type\":\ ?\"cpu\" ]]; then
        size=512
        say "No GPU was found, so the same kernels run on the CPU, slowly, at a small size"
    fi

    local job='{"op":"matmul","a":[[1,2],[3,4]],"b":[[5,6],[7,8]]}'
    say "curl $url/v1/jobs -d '$job'"
    curl -sS --fail-with-body "$url/v1/jobs" -d "$job"
    echo

    say "gpuctl bench matmul $size"
    GPUSERVE_URL=$url gpuctl bench matmul "$size"
    say "Stopping the daemon. To keep one running: ./dev serve"
}
