"""wgpu on the daemon's own device, with the few calls that a benchmark makes of it."""

import ctypes
from dataclasses import dataclass

import numpy as np
import wgpu
from server import Array, Json, daemon_path
from wgpu.backends.wgpu_native.extras import set_instance_extras

USAGE = wgpu.BufferUsage


class NoDeviceError(Exception):
    """wgpu cannot reach the device that the daemon has."""


@dataclass(frozen=True)
class Dispatch:
    pipeline: wgpu.GPUComputePipeline
    bind_groups: dict[int, wgpu.GPUBindGroup]
    groups: list[int]


class Peer:
    def __init__(self, device_name: str) -> None:
        bundled_loader = daemon_path().parents[1] / "lib/gpuserve/libvulkan.so.1"
        if bundled_loader.exists():
            ctypes.CDLL(str(bundled_loader))  # The machine may have none for wgpu to find.
        set_instance_extras(backends=["Vulkan"])
        adapters = {each.info["device"]: each for each in wgpu.gpu.enumerate_adapters_sync()}
        if device_name not in adapters:
            raise NoDeviceError(f"gpuserve is on {device_name}, but wgpu finds {list(adapters)}")
        self._device = adapters[device_name].request_device_sync()
        native = ".".join(map(str, wgpu.backends.wgpu_native.lib_version_info))
        self.summary = f"wgpu-py {wgpu.__version__} (wgpu-native {native}) on the same device"

    def buffer(self, array: Array) -> wgpu.GPUBuffer:
        usage = USAGE.STORAGE | USAGE.UNIFORM | USAGE.COPY_SRC | USAGE.COPY_DST
        return self._device.create_buffer_with_data(data=array, usage=usage)

    def write(self, buffer: wgpu.GPUBuffer, array: Array) -> None:
        self._device.queue.write_buffer(buffer, 0, array)

    def read(self, buffer: wgpu.GPUBuffer) -> Array:
        return np.frombuffer(self._device.queue.read_buffer(buffer), np.float32)

    def prepare(
        self, source: str, bindings: list[Json], buffers: list[wgpu.GPUBuffer], groups: list[int]
    ) -> Dispatch:
        """`bindings` are those of the daemon's document for the same source."""
        module = self._device.create_shader_module(code=source)
        pipeline = self._device.create_compute_pipeline(layout="auto", compute={"module": module})
        entries: dict[int, list[Json]] = {}
        for binding, buffer in zip(bindings, buffers, strict=True):
            entry = {"binding": binding["binding"], "resource": {"buffer": buffer}}
            entries.setdefault(binding["group"], []).append(entry)
        bind_groups = {
            group: self._device.create_bind_group(
                layout=pipeline.get_bind_group_layout(group), entries=listed
            )
            for group, listed in entries.items()
        }
        return Dispatch(pipeline, bind_groups, groups)

    def encode(self, dispatch: Dispatch, count: int = 1) -> wgpu.GPUCommandBuffer:
        encoder = self._device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(dispatch.pipeline)
        for group, bind_group in dispatch.bind_groups.items():
            compute.set_bind_group(group, bind_group)
        for _ in range(count):
            compute.dispatch_workgroups(*dispatch.groups)
        compute.end()
        return encoder.finish()

    def submit_and_poll(self, commands: wgpu.GPUCommandBuffer) -> None:
        self._device.queue.submit([commands])
        self._device._poll_wait()  # wgpuDevicePoll itself. The public way goes through a thread.
