"""The batch template: with a stand-in for scontrol, and under a real Slurm where one is installed."""

import csv
import ctypes
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from small_cases import assert_same_arrays, glowing, grid

from lantern_tools.jobs import LOCAL_MPI

ENDLESS = glowing(time={"steps": 10**8})

NODES = ["n1", "n2", "n3"]
# Each node has two cores of two hardware threads, which Slurm counts as four CPUs, and two cards.
TOPOLOGY = "package:1 core:2 pu:2"
SLURM_CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
AuthInfo=socket={folder}/munge.socket,cred_expire=5
SlurmUser=root
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/%n
TmpFS={folder}/%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
MailProg=/bin/true
GresTypes=gpu
NodeName=DEFAULT Sockets=1 CoresPerSocket=2 ThreadsPerCore=2 Gres=gpu:2
NodeName=n1 NodeAddr=127.0.0.1 Port=7001
NodeName=n2 NodeAddr=127.0.0.1 Port=7002
NodeName=n3 NodeAddr=127.0.0.1 Port=7003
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
def loopback_only():
    """Moves this thread, and so all that it starts, to a network of its own that has only loopback."""
    libc, new_network = ctypes.CDLL(None), 0x40000000
    if not all(map(shutil.which, ("munged", "slurmctld", "slurmd", "sbatch", "ip"))):
        pytest.skip("needs Debian's munge, slurmctld, slurmd, slurm-client and iproute2")
    with open("/proc/thread-self/ns/net") as usual:
        if libc.unshare(new_network) != 0:
            pytest.skip("needs root, to make a network namespace")
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            # The resolver answers Slurm only if there is an address besides 127.0.0.1.
            subprocess.run(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"], check=True)
            yield
        finally:
            libc.setns(usual.fileno(), new_network)


@pytest.fixture
def slurm(loopback_only, tmp_path_factory, monkeypatch):
    """A cluster of three nodes on this one machine, with a key of its own."""
    folder = tmp_path_factory.mktemp("slurm")
    host = socket.gethostname().split(".")[0]
    (folder / "slurm.conf").write_text(SLURM_CONF.format(host=host, folder=folder))
    (folder / "gres.conf").write_text("Name=gpu File=/dev/null\nName=gpu File=/dev/zero\n")
    monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
    # Nothing but the template decides where ranks go.
    for name in LOCAL_MPI:
        if "ROOT" not in name:
            monkeypatch.delenv(name)
    monkeypatch.setenv("HWLOC_SYNTHETIC", TOPOLOGY)
    monkeypatch.setenv("OMPI_MCA_btl", "self,tcp")
    for name in ("OMPI_MCA_btl_tcp_if_include", "OMPI_MCA_oob_tcp_if_include", "PRTE_MCA_prte_if_include"):
        monkeypatch.setenv(name, "lo")
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(64))
    munge = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]

    # --force, since the folder is closed to other users, as a real cluster's would not be.
    daemons = [
        subprocess.Popen(["munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *munge])
    ]
    try:
        wait_for((folder / "munge.socket").exists)
        daemons.append(subprocess.Popen(["slurmctld", "-D"]))
        for node in NODES:
            (folder / node).mkdir()
            start = f"hostname {node} && exec slurmd -D -N {node}"
            daemons.append(subprocess.Popen(["unshare", "--uts", "sh", "-c", start]))
        wait_for(lambda: subprocess.getoutput("sinfo --Node").count("idle ") == len(NODES), 30)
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


# Options of sbatch, and the cards that each node then has.
ALLOCATIONS = {
    "--nodes=1 --ntasks=2 --gpus-per-task=1": [2],
    "--nodes=1 --gpus-per-node=2": [2],
    "--nodes=2 --ntasks-per-node=2 --gpus-per-node=2 --cpus-per-task=2": [2, 2],
    "--nodes=2 --gres=gpu:2": [2, 2],
    "--gpus=4": [2, 2],
    "--ntasks=5 --gpus-per-task=1": [2, 2, 1],
}


@pytest.mark.large
@pytest.mark.parametrize("srun", [False, True])
def test_each_rank_has_a_card_of_its_own_and_sees_its_neighbours(lantern, slurm, srun):
    env = {"LANTERN": lantern.fake_gpus} | ({"LANTERN_MPIRUN": "srun --mpi=pmix"} if srun else {})
    case, log = lantern.write(glowing(grid=grid(4, 10, 1))), lantern.folder / "log"
    # Open MPI 5's daemons do not talk over loopback.
    one_node = not srun and "Open MPI) 5" in lantern.execute([*lantern.mpirun, "--version"]).stdout

    def submit(options):
        log.unlink(missing_ok=True)
        sbatch = "sbatch", "--wait", f"--output={log}", *options.split(), lantern.root / "scripts/job.slurm"
        shutil.rmtree(lantern.folder / "out", ignore_errors=True)
        assert lantern.execute([*sbatch, case, "--output", "out"], None, env).returncode == 0, log.read_text()
        return json.loads((lantern.folder / "out/summary.json").read_text())

    for options, cards in ALLOCATIONS.items():
        if one_node and len(cards) > 1:
            continue
        summary = submit(options)
        assert summary["ranks"] == summary["gpus"] == sum(cards), log.read_text()
        opened = re.findall(r"card (\d) of (\d) before", log.read_text())
        assert sorted(opened) == sorted((str(card), str(count)) for count in cards for card in range(count))
    # A rank for each hardware thread, and one for each node.
    assert submit("--nodes=1 --ntasks=4")["ranks"] == 4
    assert one_node or submit("--nodes=2")["ranks"] == 2


@pytest.mark.large
def test_projection_as_slurm_jobs(lantern, slurm):
    options = "--cells", 16, "--steps", 3, "--output", "out", "--slurm=--time=20"
    lantern.execute([lantern.root / "scripts/scaling", "project", *options])
    fit = json.loads((lantern.folder / "out/model.json").read_text())["fit"]
    assert [point["cells"] for point in fit if point["part"] == "messages"] == [
        4 * 16 * r for r in (2, 6, 16)
    ]


@pytest.mark.large
def test_scaling_series_as_slurm_jobs(lantern, slurm):
    series = (
        lantern.write(glowing()),
        "--ranks",
        1,
        2,
        "--share-gpus",
        "--output",
        "100% out",
        "--slurm=--time=20",
    )
    lantern.execute([lantern.root / "scripts/scaling", "strong", *series])
    with open(lantern.folder / "100% out/scaling.csv", newline="") as file:
        assert [row["ranks"] for row in csv.DictReader(file)] == ["1", "2"]
    assert "Finished" in (lantern.folder / "100% out/2x1-auto.log").read_text()
    assert lantern.execute(["squeue", "--noheader", "--states=completed"]).stdout.count("lantern-") == 2
