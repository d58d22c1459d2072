"""The batch template: with a stand-in for scontrol, and under a real Slurm where one is installed."""

import csv
import json
import os
import shutil
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from small_cases import assert_same_arrays, glowing

ENDLESS = glowing(time={"steps": 10**8})

SLURM_CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.socket,cred_expire=5
SlurmUser=root
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
MailProg=/bin/true
NodeName={host} NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=ALL Default=YES
"""


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)


def test_template_forwards_the_signal_and_requeues_only_then(lantern):
    scontrol, log = lantern.folder / "scontrol", lantern.folder / "log"
    scontrol.write_text('#!/bin/sh\necho "scontrol $*"\n')
    scontrol.chmod(0o755)
    env = {"PATH": f"{lantern.folder}:{os.environ['PATH']}", "SLURM_JOB_ID": "7", "SLURM_NTASKS": "2"}
    command = [lantern.root / "scripts/job.slurm", lantern.write(ENDLESS), "--output", "a; b"]
    with (
        log.open("w") as out,
        subprocess.Popen(command, cwd=lantern.folder, env=os.environ | env, stdout=out, stderr=out) as job,
    ):
        wait_for(lambda: (lantern.folder / "a; b/snapshot_00000.h5").exists() or job.poll() is not None)
        job.send_signal(signal.SIGUSR1)
    assert job.returncode == 75, log.read_text()
    assert "scontrol requeue 7" in log.read_text()

    steps = json.loads((lantern.folder / "a; b/summary.json").read_text())["steps"]
    finished = lantern.execute([*command, "--set", f"time.steps={steps + 1}"], env=env)
    refused = lantern.execute([*command, "--set", "time.cfl=-1"], status=2, env=env)
    assert "Resuming" in finished.stdout
    assert "scontrol" not in finished.stdout + refused.stdout


@pytest.fixture
def slurm(tmp_path_factory, monkeypatch):
    """A cluster of this one machine, on loopback, with a key of its own."""
    if os.geteuid() != 0 or not all(map(shutil.which, ("munged", "slurmctld", "slurmd", "sbatch"))):
        pytest.skip("needs root, and Debian's munge, slurmctld, slurmd and slurm-client")
    # The daemons listen at the address of the host's name.
    if not socket.gethostbyname(socket.gethostname()).startswith("127."):
        pytest.skip("the host's name is not a loopback address")
    folder = tmp_path_factory.mktemp("slurm")
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        ports = a.getsockname()[1], b.getsockname()[1]
    host = socket.gethostname().split(".")[0]
    (folder / "slurm.conf").write_text(SLURM_CONF.format(host=host, ports=ports, folder=folder))
    monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(64))
    munge = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]

    # --force, since the folder is closed to other users, as a real cluster's would not be.
    daemons = [
        subprocess.Popen(["munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *munge])
    ]
    try:
        wait_for((folder / "munge.socket").exists)
        daemons += [subprocess.Popen([name, "-D"]) for name in ("slurmctld", "slurmd")]
        wait_for(lambda: "idle" in subprocess.getoutput("sinfo"))
        yield
        subprocess.run(["scancel", "--partition=all"], check=True)
        wait_for(lambda: not subprocess.getoutput("squeue --noheader"))
    finally:
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait()


@pytest.mark.large
def test_slurm_warns_of_the_time_limit_and_the_job_requeues_itself(lantern, slurm):
    case, log = lantern.write(ENDLESS), lantern.folder / "log"
    # With five minutes' notice of a five-minute limit, the signal comes at Slurm's next look at the clock.
    command = (
        "sbatch",
        "--wait",
        "--ntasks=2",
        "--time=5",
        f"--output={log}",
        lantern.root / "scripts/job.slurm",
    )
    with ThreadPoolExecutor() as pool:
        job = pool.submit(lantern.execute, [*command, case, "--output", "out"])
        wait_for(lambda: job.done() or (log.exists() and "requeueing" in log.read_text()))
        steps = json.loads((lantern.folder / "out/summary.json").read_text())["steps"] + 10
        lantern.write(glowing(time={"steps": steps})).replace(case)
        job.result()
    assert "Restarts=1" in lantern.execute(["scontrol", "show", "job"]).stdout
    assert all(word in log.read_text() for word in ("Interrupted", "Resuming", "Finished"))
    assert_same_arrays(lantern.read(lantern.folder / "out/snapshot_00001.h5"), lantern.run(case).last)


@pytest.mark.large
def test_scaling_series_as_slurm_jobs(lantern, slurm):
    series = lantern.write(glowing()), "--ranks", 1, 2, "--output", "100% out", "--slurm=--time=20"
    lantern.execute([lantern.root / "scripts/scaling", "strong", *series])
    with open(lantern.folder / "100% out/scaling.csv", newline="") as file:
        assert [row["ranks"] for row in csv.DictReader(file)] == ["1", "2"]
    assert "Finished" in (lantern.folder / "100% out/2x1-auto.log").read_text()
    assert lantern.execute(["squeue", "--noheader", "--states=completed"]).stdout.count("lantern-") == 2
