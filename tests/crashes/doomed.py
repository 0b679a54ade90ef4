"""Runs berm unchanged, and brings disaster on it from outside: `doomed.py KIND AMOUNT SHARE WORD...`.

write: a kill in journal write number AMOUNT, once SHARE of its bytes are out.
time:  a kill AMOUNT seconds after the first journal write.
disk:  no file can grow beyond AMOUNT bytes.
none:  at each journal write, it only prints the seconds since the first.
"""

import os
import resource
import runpy
import signal
import sys
import threading
import time

kind, amount, share = sys.argv[1], float(sys.argv[2]), float(sys.argv[3])
del sys.argv[1:4]
real_write = os.write
moments = []


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def is_journal(descriptor):
    journal = "terraform.tfstate.journal"
    return os.path.exists(journal) and os.path.samestat(os.fstat(descriptor), os.stat(journal))


def write(descriptor, data):
    if is_journal(descriptor):
        moments.append(time.monotonic())
        if kind == "none":
            print(moments[-1] - moments[0], file=sys.stderr, flush=True)
        if kind == "write" and len(moments) == amount:
            real_write(descriptor, data[: int(len(data) * share)])
            die()
        if kind == "time" and len(moments) == 1:
            timer = threading.Timer(amount, die)
            timer.daemon = True
            timer.start()
    return real_write(descriptor, data)


os.write = write
if kind == "disk":
    sys.dont_write_bytecode = True
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(amount), int(amount)))
runpy.run_module("berm", run_name="__main__")
