"""Runs the real daemon as a child process and watches its log."""

import os
import re
import signal
import subprocess
import threading
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]

# Seconds after which a wait counts as a hang. No test passes or fails by being fast or slow.
PATIENCE = 300

# The self-test would cost each new cache several compiles, and hide a wrong kernel by turning its
# feature off. test_self_test.py runs it.
QUICK_START = {"GPUSERVE_SKIP_SELF_TEST": "true"}
QUICK_STOP = {"GPUSERVE_DRAIN_TIMEOUT": "1"}

VALIDATION_LAYER = "VK_LAYER_KHRONOS_validation"
VALIDATION_VARIABLES = {
    "VK_INSTANCE_LAYERS": VALIDATION_LAYER,
    "VK_KHRONOS_VALIDATION_VALIDATE_SYNC": "true",
}
SANITIZER_VARIABLES = {
    "LSAN_OPTIONS": f"print_suppressions=0:suppressions='{ROOT}/tests/leaks.supp'",
    "TSAN_OPTIONS": f"suppressions='{ROOT}/tests/threads.supp'",
    "UBSAN_OPTIONS": "print_stacktrace=1",
    # If the driver were unloaded, the memory that its globals point to would be reported as leaked.
    "VK_LOADER_DISABLE_DYNAMIC_LIBRARY_UNLOADING": "1",
}

LISTENING = re.compile(r'listening on (https?://[^\s"]+|unix:[^"\n]+)')
SERVING = re.compile(r"gpuserve \S+ in process (\d+)")
# The daemon logs its own faults, and the validation layers' messages, at error level.
FAULT = re.compile(r'^\S+ error |"level":"error"|\w+Sanitizer|runtime error:', re.MULTILINE)


class DaemonError(AssertionError):
    """The daemon did not start, reported a fault, or did not stop cleanly."""


def program(name):
    """The path of a built program."""
    return Path(os.environ.get("GPUSERVE_BIN_DIR", ROOT / "build" / "bin")).resolve() / name


def clean_environment(**extra):
    """Our environment without the user's own gpuserve settings, but for the choice of device."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GPUSERVE_") or name == "GPUSERVE_DEVICE"
    }
    return {**inherited, **SANITIZER_VARIABLES, **extra}


def eventually(condition):
    """Polls for a change that the daemon makes in its own time and does not announce."""
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"still false after {PATIENCE} s"
        time.sleep(0.005)


class Daemon:
    """A supervisor and its child. The constructor returns once all of its listeners are up."""

    def __init__(self, arguments, *, env=None, validate=False):
        arguments = [str(argument) for argument in arguments]
        variables = QUICK_START | QUICK_STOP | (VALIDATION_VARIABLES if validate else {})
        variables |= env or {}
        self._lines = []
        self._checked = 0
        self._forgiven = []
        self._log_ended = False
        self._stopped = False
        self._changed = threading.Condition()
        self.process = subprocess.Popen(
            [program("gpuserve"), *arguments],
            env=clean_environment(**variables),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )
        self._reader = threading.Thread(target=self._read_log, daemon=True)
        self._reader.start()
        try:
            listeners = self.wait_for_log(LISTENING, count=max(1, arguments.count("--listen")))
            if validate:
                self._require_validation_layer()
        except BaseException:
            self.kill()
            raise
        self.urls = [match[1] for match in listeners]
        self.url = self.urls[0]

    @property
    def log(self):
        with self._changed:
            return "".join(self._lines)

    @property
    def running(self):
        return self.process.poll() is None

    @property
    def pid(self):
        """The id of the newest serving process. `process` is its supervisor."""
        return int(SERVING.findall(self.log)[-1])

    def forgive(self, pattern, wait=True):
        """Waits for a fault that the test has caused, and makes `check` ignore similar ones."""
        self.wait_for_log(pattern, count=int(wait))
        self._forgiven.append(pattern)

    def wait_for_log(self, pattern, count=1):
        """Returns the matches once `count` lines of the log match."""

        def matches():
            return [match for line in self._lines if (match := re.search(pattern, line))]

        with self._changed:
            self._changed.wait_for(lambda: self._log_ended or len(matches()) >= count, PATIENCE)
            found = matches()
        if len(found) < count:
            raise DaemonError(f"the daemon did not log {pattern!r}:\n{self.log}")
        return found

    def reload(self, outcome):
        """Sends SIGHUP, and waits for one more line of the log to match."""
        count = len(re.findall(outcome, self.log))
        self.process.send_signal(signal.SIGHUP)
        self.wait_for_log(outcome, count + 1)

    def check(self):
        """Fails if the daemon has died, or has logged a fault since the last check."""
        if self.running or self._stopped:
            self._check_log()
        else:
            self.kill()
            raise DaemonError(f"the daemon died with status {self.process.returncode}:\n{self.log}")

    def stop(self, signal_number=signal.SIGTERM):
        """Asks the daemon to stop, and fails unless it does so cleanly. Later calls do nothing."""
        if self._stopped:
            return
        self.process.send_signal(signal_number)
        try:
            self.process.wait(PATIENCE)
        finally:
            self.kill()
        if self.process.returncode != 0:
            raise DaemonError(
                f"the daemon ended with status {self.process.returncode}:\n{self.log}"
            )
        self._check_log()

    def kill(self):
        """Ends the daemon as a crash would."""
        self._stopped = True
        self.process.kill()
        self.process.wait()
        self._reader.join(PATIENCE)

    def _read_log(self):
        with self.process.stdout as log:
            for line in log:
                with self._changed:
                    self._lines.append(line)
                    self._changed.notify_all()
        with self._changed:
            self._log_ended = True
            self._changed.notify_all()

    def _check_log(self):
        with self._changed:
            lines = self._lines[self._checked :]
            self._checked = len(self._lines)
        fresh = "".join(
            line for line in lines if not any(re.search(known, line) for known in self._forgiven)
        )
        if FAULT.search(fresh):
            raise DaemonError(f"the daemon reported a fault:\n{fresh}")

    def _require_validation_layer(self):
        # The loader passes over a layer that it cannot find, and silence would look like success.
        if not re.search(rf"vulkan layers: .*{VALIDATION_LAYER}", self.log):
            raise DaemonError(f"{VALIDATION_LAYER} did not load; is it installed?\n{self.log}")
