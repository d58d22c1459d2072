"""The set-up, the installed files, and the commands in the README and the tutorial."""

import fcntl
import os
import re

import pytest
import yaml
from PIL import Image

SMALL_FLAME = "--set", "grid.r.cells=8", "--set", "grid.z.cells=20", "--set", "output.rays=16"
OURS = re.compile(r"(\w+=\S+ )*(mpirun .*?)?((build/)?lantern |scripts/(?!test\b))")


@pytest.fixture
def build(lantern):
    """The build folder, for one test at a time, since scripts/run configures it again."""
    with open(lantern.program.parent / "tests.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield lantern.program.parent


def set_up(lantern, commands):
    """Runs pieces of the set-up with stand-ins for the installers. Gives their requests, and its output."""
    for name in ("apt-get", "micromamba"):
        (lantern.folder / name).write_text(f'#!/bin/sh\necho "{name} $*" >>asked\n')
        (lantern.folder / name).chmod(0o755)
    (lantern.folder / "asked").write_text("")
    script = f'set -euo pipefail; source "$0"; PATH=$PWD:$PATH; {commands}'
    done = lantern.execute(["bash", "-c", script, lantern.root / "scripts/setup.sh"])
    return (lantern.folder / "asked").read_text(), done.stdout


def test_nothing_is_installed_where_everything_is_there(lantern):
    assert set_up(lantern, 'provide_tools; provide_python "${tool_modules[@]}"') == ("", "")


def test_only_the_missing_library_is_named(lantern):
    assert set_up(lantern, "provide_tools; libraries=(fmt NotALibrary); missing_libraries") == (
        "",
        "NotALibrary\n",
    )


@pytest.mark.parametrize(
    ("as_root", "ending"),
    [
        ("true", "install --no-install-recommends libopenmpi-dev openmpi-bin libcli11-dev\n"),
        ("false", "--channel conda-forge openmpi cli11\n"),
    ],
)
def test_missing_packages_come_from_debian_as_root_and_conda_forge_otherwise(lantern, as_root, ending):
    asked, _ = set_up(lantern, f"can_use_apt() {{ {as_root}; }}; install_missing native MPI CLI11")
    assert asked.endswith(ending)


def test_environment_file_has_what_the_set_up_would_install(lantern):
    _, names = set_up(lantern, 'packages 3 $(cut -d " " -f 1 <<<"$dependencies")')
    listed = yaml.safe_load((lantern.root / "environment.yml").read_text())["dependencies"]
    assert {entry.split()[0] for entry in listed} == {"python", *names.split()}


def test_run_takes_a_new_folder_each_time(lantern, build):
    (lantern.folder / "results/flame_d").mkdir(parents=True)
    done = lantern.execute([lantern.root / "scripts/run", *SMALL_FLAME], env={"LANTERN_BUILD": build})
    assert "Radiated power" in done.stdout
    assert not any((lantern.folder / "results/flame_d").iterdir())
    with Image.open(lantern.folder / "results/flame_d-2/overview.png") as picture:
        assert picture.width > picture.height > 400


def test_archive_runs_and_plots_flame_d_wherever_it_is_unpacked(lantern, build):
    lantern.execute(["cpack", "--config", build / "CPackConfig.cmake", "-B", lantern.folder / "packed"])
    lantern.execute(["tar", "xf", *lantern.folder.glob("packed/*.tar.gz")])
    prefix = next(lantern.folder.glob("lantern-*")).rename(lantern.folder / "moved hère")
    assert all(path.resolve().is_relative_to(prefix) and path.exists() for path in prefix.rglob("*"))

    flame = prefix / "share/lantern/configs/flame_d.yaml"
    sweep = prefix / "bin/lantern-sweep", flame, *SMALL_FLAME, "--vary", "time.cfl=0.8", "--output", "out"
    lantern.execute(sweep, env={"LANTERN": ""})
    lantern.execute([prefix / "bin/lantern-plot", "out/time.cfl=0.8"])
    assert (lantern.folder / "out/time.cfl=0.8/overview.png").exists()


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_commands_in_the_manual_run(lantern, build, page):
    """All of Lantern's own, in order, but scripts/test. A block that opens with `# NAME.yaml` is a file."""
    for name in ("configs", "data", "scripts"):
        (lantern.folder / name).symlink_to(lantern.root / name)
    (lantern.folder / "build").symlink_to(build)
    env = {"PATH": f"{build}:{os.environ['PATH']}", "LANTERN_BUILD": build}
    commands = 0
    for language, block in re.findall(
        r"^```(\w*)\n(.*?)^```", (lantern.root / page).read_text(), re.M | re.S
    ):
        if named := re.match(r"# (\S+\.(yaml|csv))\n", block):
            (lantern.folder / named[1]).write_text(block)
        for line in block.replace("\\\n", " ").splitlines() if language == "sh" else []:
            if OURS.match(line):
                lantern.execute(["bash", "-e", "-o", "pipefail", "-c", line], env=env)
                commands += 1
    assert commands > 0
