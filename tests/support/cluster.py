"""A Slurm cluster of one node, in namespaces of its own with no network but loopback."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.interruptions import succeeds
from support.program import wait_until

SEARCH = os.environ["PATH"] + ":/usr/sbin:/sbin"
needs_slurm = pytest.mark.skipif(
    not all(shutil.which(name, path=SEARCH) for name in ("slurmctld", "slurmd", "munged", "ip"))
    or not succeeds("unshare --net --uts --pid --fork --mount-proc true"),
    reason="needs slurmctld, slurmd, munge and iproute2, and root to give them namespaces",
)

# A job that is queued again waits for as long as cred_expire says.
CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={0}/munge.socket,cred_expire=5
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={0}/state
SlurmdSpoolDir={0}/spool
SlurmctldPidFile={0}/slurmctld.pid
SlurmdPidFile={0}/slurmd.pid
SlurmctldLogFile={0}/slurmctld.log
SlurmdLogFile={0}/slurmd.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0,sched_min_interval=0,bf_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=4000 Gres=gpu:1
PartitionName=main Nodes=localhost Default=YES State=UP
PartitionName=closed Nodes=localhost State=DOWN
"""

# As the first process of its namespace, this shell takes every daemon and job with it.
START = """
set -e
ip link set lo up && ip addr add 127.0.0.2/8 dev lo && hostname localhost
munged -F -f --socket=$PWD/munge.socket --key-file=$PWD/munge.key --pid-file=$PWD/munged.pid \\
    --seed-file=$PWD/munge.seed --log-file=$PWD/munged.log &
until [ -S munge.socket ]; do sleep 0.05; done
slurmctld -D &
slurmd -D &
touch started
wait
"""


@contextlib.contextmanager
def cluster():
    """Yields the words that run a command on it."""
    with tempfile.TemporaryDirectory(prefix="slurm-") as name:  # short enough for a socket's path
        folder = Path(name)
        (folder / "slurm.conf").write_text(CONFIGURATION.format(folder))
        (folder / "gres.conf").write_text("Name=gpu File=/dev/zero\n")
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o600)
        setting = f"SLURM_CONF={folder}/slurm.conf"
        private = ["unshare", "--net", "--uts", "--pid", "--kill-child", "--mount-proc"]
        with (folder / "output").open("w") as output:
            command = [*private, "env", setting, f"PATH={SEARCH}", "sh", "-c", START]
            process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        try:
            wait_until(lambda: (folder / "started").exists() or process.poll() is not None)
            assert process.poll() is None, (folder / "output").read_text()
            inside = ["nsenter", f"--target={process.pid}", "--net", "--uts", "env", setting]
            ask = [*inside, "sinfo", "--noheader", "--partition=main", "--format=%t"]
            wait_until(
                lambda: "idle\n" in subprocess.run(ask, capture_output=True, text=True).stdout
            )
            yield inside
        finally:
            process.kill()
            process.wait()
