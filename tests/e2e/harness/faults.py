"""Controls faults.c, which is preloaded into a daemon. The daemon itself has no hooks for tests."""

import enum
import mmap

from harness.daemon import program


class Fault(enum.IntEnum):
    NONE = 0
    VULKAN = 1  # An allocation fails, or a submission loses the device.
    SUBMIT = 2  # A submission loses the device.
    STALL = 3  # The device does not open until the fault is cleared.
    DISK = 4  # One call that writes finds no room.
    FULL_DISK = 5  # Every write finds no room, until a file of 256 KiB is removed.
    CRASH = 6  # The serving process is killed at a call that changes the disk.
    WRONG = 7  # Every dispatch skips its last workgroup, until the fault is cleared.
    DROP = 8  # A submission's commands do not run, but its semaphore is signalled.
    WATCHDOG = 9  # A wait takes a second and succeeds; only later submissions report the loss.


FAULT, COUNTDOWN, FIRED, OBJECTS = range(4)


def faults_library():
    return program("gpuserve").parents[1] / "lib" / "libfaults.so"


class Faults:
    """Start a daemon with `env`. Disk faults affect only the files under `folder`."""

    def __init__(self, control, folder):
        control.write_bytes(bytes(mmap.PAGESIZE))
        with control.open("r+b") as file:
            self._words = memoryview(mmap.mmap(file.fileno(), 0)).cast("i")
        self.env = {
            "LD_PRELOAD": str(faults_library()),
            "FAULTS_FILE": str(control),
            "FAULTS_FOLDER": str(folder.resolve()),
            "ASAN_OPTIONS": "verify_asan_link_order=0",
        }

    def with_transfer_queue(self):
        """An `env` in which lavapipe also has a queue for copies."""
        second = faults_library().with_name("libtransfer_queue.so")
        return self.env | {"LD_PRELOAD": f"{faults_library()}:{second}"}

    def arm(self, fault, after=0):
        """Lets `after` calls succeed, and injects the fault into the next."""
        self._words[FAULT] = Fault.NONE
        self._words[COUNTDOWN], self._words[FIRED] = after, 0
        self._words[FAULT] = fault

    def clear(self):
        """Returns whether the fault was injected."""
        self._words[FAULT] = Fault.NONE
        return self._words[FIRED] > 0

    def count_calls(self, fault, action):
        """Counts the calls during `action()` into which the fault could be injected."""
        self.arm(fault, after=1 << 30)
        action()
        self.clear()
        return (1 << 30) - self._words[COUNTDOWN]

    def take_objects(self):
        """How many more Vulkan objects were made than destroyed, since the last call."""
        count, self._words[OBJECTS] = self._words[OBJECTS], 0
        return count
