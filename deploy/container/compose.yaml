# One daemon on one NVIDIA GPU. It needs ./dev package to have run, and a file secrets/tokens here.
# For each further GPU: GPU=1 PORT=7461 docker compose up --detach
name: gpuserve-${GPU:-0}

services:
  gpuserve:
    image: gpuserve
    build:
      context: ../../build/packages
      dockerfile: ../../deploy/container/Containerfile
    # Some versions of NVIDIA's toolkit mount Vulkan's ICD file only under their own runtime.
    runtime: nvidia
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              device_ids: ["${GPU:-0}"]
              capabilities: [gpu, graphics, compute, utility]
    environment:
      NVIDIA_VISIBLE_DEVICES: "${GPU:-0}"
      GPUSERVE_DRAIN_TIMEOUT: "30"
    # This covers --drain-timeout, and the further 15 s that the daemon may take to exit.
    stop_grace_period: 50s
    # Docker's published ports bypass the host's firewall, so keep to loopback until there is TLS.
    ports: ["127.0.0.1:${PORT:-7460}:7460"]
    volumes:
      - state:/var/lib/gpuserve
      # The whole folder is mounted, since a mounted file does not change when an editor replaces it.
      - ./secrets:/etc/gpuserve:ro
    read_only: true
    # NVIDIA's driver may run code from a temporary file.
    tmpfs: ["/tmp:exec"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    init: true
    restart: unless-stopped

volumes:
  state:
