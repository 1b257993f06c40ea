"""Runs a Program under wgpu."""

import dataclasses
import struct

import numpy as np
import pytest

wgpu = pytest.importorskip("wgpu", reason="wgpu-py is not installed")
extras = pytest.importorskip("wgpu.backends.wgpu_native.extras")

FEATURES = {"shader-f16", "subgroup"}
COMPUTE = wgpu.ShaderStage.COMPUTE
USAGE = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.UNIFORM | wgpu.BufferUsage.COPY_SRC


def binding_type(binding):
    if binding.space == "uniform":
        return "uniform"
    return "storage" if binding.writable else "read-only-storage"


def with_push_as_uniform(program, buffers):
    """wgpu-py 0.31 cannot push constants to a compute pass."""
    if not program.push:
        return program, buffers
    numbers = [n for v in program.push.values() for n in (v if isinstance(v, list) else [v])]
    packed = b"".join(struct.pack("f" if isinstance(n, float) else "i", n) for n in numbers)
    body = program.body.replace("var<push_constant>", "@group(0) @binding(3) var<uniform>")
    return dataclasses.replace(program, body=body), buffers | {"push": packed}


class Peer:
    def __init__(self, device_name):
        extras.set_instance_extras(backends=["Vulkan"])
        adapters = {each.info["device"]: each for each in wgpu.gpu.enumerate_adapters_sync()}
        if device_name not in adapters:
            pytest.skip(f"the daemon is on {device_name}, and wgpu finds only {list(adapters)}")
        adapter = adapters[device_name]
        self._device = adapter.request_device_sync(
            required_features=list(FEATURES & adapter.features)
        )

    def run(self, program, buffers):
        """As `Program.run`."""
        device, (program, buffers) = self._device, with_push_as_uniform(program, buffers)
        held = {
            name: device.create_buffer_with_data(data=words, usage=USAGE)
            for name, words in buffers.items()
        }
        count = 1 + max(binding.group for binding in program.bindings)
        layouts, groups = zip(*(self._group(program, n, held) for n in range(count)), strict=True)

        encoder = device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(self._pipeline(program, layouts))
        for number, group in enumerate(groups):
            compute.set_bind_group(number, group)
        compute.dispatch_workgroups(*program.groups)
        compute.end()
        device.queue.submit([encoder.finish()])
        return {
            name: np.frombuffer(device.queue.read_buffer(held[name]), np.uint32)
            for name in (binding.name for binding in program.bindings if binding.writable)
        }

    def _group(self, program, number, held):
        bindings = [each for each in program.bindings if each.group == number]
        layout = self._device.create_bind_group_layout(
            entries=[
                {"binding": b.number, "visibility": COMPUTE, "buffer": {"type": binding_type(b)}}
                for b in bindings
            ]
        )
        entries = [{"binding": b.number, "resource": {"buffer": held[b.name]}} for b in bindings]
        return layout, self._device.create_bind_group(layout=layout, entries=entries)

    def _pipeline(self, program, layouts):
        device = self._device
        layout = device.create_pipeline_layout(bind_group_layouts=layouts)
        module = device.create_shader_module(code=program.source)
        stage = {"module": module, "entry_point": program.entry, "constants": program.constants}
        return device.create_compute_pipeline(layout=layout, compute=stage)
