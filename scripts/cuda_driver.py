"""The part of NVIDIA's driver API that loads PTX, launches it and times it."""

import ctypes
from collections.abc import Callable, Sequence
from ctypes import POINTER, byref, c_char_p, c_float, c_int, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any

from corpus.tools import Failure

LIBRARY = "libcuda.so.1"
# The memory functions without `_v2` still exist, but take 32-bit addresses and sizes.
SIGNATURES: dict[str, list[Any]] = {
    "cuGetErrorName": [c_int, POINTER(c_char_p)],
    "cuInit": [c_uint],
    "cuDeviceGet": [POINTER(c_int), c_int],
    "cuDeviceGetName": [c_char_p, c_int, c_int],
    "cuDevicePrimaryCtxRetain": [POINTER(c_void_p), c_int],
    "cuCtxSetCurrent": [c_void_p],
    "cuCtxSynchronize": [],
    "cuModuleLoadDataEx": [POINTER(c_void_p), c_char_p, c_uint, POINTER(c_int), POINTER(c_void_p)],
    "cuModuleGetFunction": [POINTER(c_void_p), c_void_p, c_char_p],
    "cuFuncGetAttribute": [POINTER(c_int), c_int, c_void_p],
    "cuFuncSetAttribute": [c_void_p, c_int, c_int],
    "cuMemAlloc_v2": [POINTER(c_uint64), c_size_t],
    "cuMemcpyHtoD_v2": [c_uint64, c_void_p, c_size_t],
    "cuMemcpyDtoH_v2": [c_void_p, c_uint64, c_size_t],
    "cuMemcpyDtoD_v2": [c_uint64, c_uint64, c_size_t],
    "cuLaunchKernel": [c_void_p, *[c_uint] * 7, c_void_p, POINTER(c_void_p), POINTER(c_void_p)],
    "cuEventCreate": [POINTER(c_void_p), c_uint],
    "cuEventRecord": [c_void_p, c_void_p],
    "cuEventSynchronize": [c_void_p],
    "cuEventElapsedTime": [POINTER(c_float), c_void_p, c_void_p],
}
JIT_ERROR_LOG, JIT_ERROR_LOG_BYTES = 5, 6
STATIC_SHARED_BYTES, REGISTERS, MAX_DYNAMIC_SHARED_BYTES = 1, 4, 8


class Gpu:
    """The first GPU. Nothing is freed, since a process serves one kernel."""

    def __init__(self) -> None:
        try:
            library = ctypes.CDLL(LIBRARY)
            self.functions = {name: library[name] for name in SIGNATURES}
        except (OSError, AttributeError) as error:
            raise Failure(f"found no NVIDIA driver ({error})") from None
        for name, function in self.functions.items():
            function.argtypes, function.restype = SIGNATURES[name], c_int
        self.device = c_int()
        try:
            self.call("cuInit", 0)
            self.call("cuDeviceGet", byref(self.device), 0)
        except Failure as failure:
            raise Failure(f"found no NVIDIA GPU ({failure})") from None
        self.events: list[c_void_p] = []
        self.arguments: list[object] = []

    def claim(self) -> None:
        """Needed for all but `name`. It is apart because a GPU may admit only one process."""
        self.call("cuCtxSetCurrent", self.create("cuDevicePrimaryCtxRetain", self.device))
        self.events = [self.create("cuEventCreate", 0) for _ in range(2)]

    def call(self, name: str, *arguments: object) -> None:
        if status := self.functions[name](*arguments):
            text = c_char_p()
            self.functions["cuGetErrorName"](status, byref(text))
            raise Failure(f"{name} gave {text.value.decode() if text.value else status}")

    def create(self, name: str, *arguments: object) -> c_void_p:
        handle = c_void_p()
        self.call(name, byref(handle), *arguments)
        return handle

    def name(self) -> str:
        text = ctypes.create_string_buffer(256)
        self.call("cuDeviceGetName", text, len(text), self.device)
        return text.value.decode()

    def load(self, ptx: bytes, symbol: str, dynamic_bytes: int) -> c_void_p:
        log = ctypes.create_string_buffer(4096)
        options = (c_int * 2)(JIT_ERROR_LOG, JIT_ERROR_LOG_BYTES)
        values = (c_void_p * 2)(ctypes.addressof(log), len(log))
        try:
            module = self.create("cuModuleLoadDataEx", ptx, len(options), options, values)
        except Failure as failure:
            raise Failure(f"{failure} {log.value.decode(errors='replace')}".strip()) from None
        kernel = self.create("cuModuleGetFunction", module, symbol.encode())
        if dynamic_bytes:
            # A launch gets more than 48 KiB only on request.
            self.call("cuFuncSetAttribute", kernel, MAX_DYNAMIC_SHARED_BYTES, dynamic_bytes)
        return kernel

    def attribute(self, kernel: c_void_p, which: int) -> int:
        value = c_int()
        self.call("cuFuncGetAttribute", byref(value), which, kernel)
        return value.value

    def allocate(self, size: int) -> int:
        address = c_uint64()
        self.call("cuMemAlloc_v2", byref(address), size)
        return address.value

    def fill(self, address: int, size: int, pattern: bytes) -> None:
        """Repeats the pattern by doubling it on the GPU, which is quick at any size."""
        done = min(size, len(pattern))
        self.call("cuMemcpyHtoD_v2", address, pattern, done)
        while done < size:
            self.call("cuMemcpyDtoD_v2", address + done, address, min(done, size - done))
            done *= 2

    def read(self, address: int, size: int) -> memoryview:
        data = ctypes.create_string_buffer(size)
        self.call("cuMemcpyDtoH_v2", data, address, size)
        return memoryview(data)

    def launcher(
        self,
        kernel: c_void_p,
        grid: Sequence[int],
        block: Sequence[int],
        dynamic_bytes: int,
        arguments: Sequence[bytes],
    ) -> Callable[[], None]:
        """A function that queues one launch. It does little else, to stay ahead of the GPU."""
        copies = [ctypes.create_string_buffer(data) for data in arguments]
        # The array holds only addresses, so something else must keep the copies alive.
        self.arguments += copies
        pointers = (c_void_p * len(copies))(*map(ctypes.addressof, copies))
        launch = (kernel, *grid, *block, dynamic_bytes, None, pointers, None)
        return lambda: self.call("cuLaunchKernel", *launch)

    def wait(self) -> None:
        self.call("cuCtxSynchronize")

    def seconds(self, launch: Callable[[], None], repeats: int) -> float:
        """The time of one launch."""
        start, end = self.events
        # The GPU is busy with this one while the timed ones are queued.
        launch()
        self.call("cuEventRecord", start, None)
        for _ in range(repeats):
            launch()
        self.call("cuEventRecord", end, None)
        self.call("cuEventSynchronize", end)
        milliseconds = c_float()
        self.call("cuEventElapsedTime", byref(milliseconds), start, end)
        return milliseconds.value / 1000 / repeats
