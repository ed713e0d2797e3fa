"""Runs a command under a seccomp filter that imitates a lesser system.

refuse.py io_uring|direct_io ERRNO COMMAND...
"""

import ctypes
import errno
import os
import platform
import struct
import sys

LOAD, JUMP_IF_EQUAL, JUMP_IF_SET, RETURN = 0x20, 0x15, 0x45, 0x06
CALL_NUMBER, THIRD_ARGUMENT = 0, 32
ALLOW, FAIL = 0x7FFF0000, 0x00050000
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 22, 38, 2
IO_URING_SETUP = 425
OPENAT = {"x86_64": 257, "aarch64": 56}[platform.machine()]

# Each falls through to the refusal, or jumps over it.
CONDITIONS = {
    "io_uring": [(LOAD, 0, 0, CALL_NUMBER), (JUMP_IF_EQUAL, 0, 1, IO_URING_SETUP)],
    "direct_io": [
        (LOAD, 0, 0, CALL_NUMBER),
        (JUMP_IF_EQUAL, 0, 3, OPENAT),
        (LOAD, 0, 0, THIRD_ARGUMENT),
        (JUMP_IF_SET, 0, 1, os.O_DIRECT),
    ],
}


def main(feature, error, *command):
    steps = [*CONDITIONS[feature], (RETURN, 0, 0, FAIL | getattr(errno, error))]
    steps.append((RETURN, 0, 0, ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    prctl = ctypes.CDLL(None).prctl
    assert prctl(PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0
    assert prctl(PR_SET_SECCOMP, ctypes.c_ulong(SECCOMP_MODE_FILTER), program) == 0
    os.execv(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
