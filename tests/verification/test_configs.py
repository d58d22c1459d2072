"""Every case in configs/ runs, shortened, and has its picture in the manual."""

import numpy as np
import pytest
import yaml

from lantern_verification.cases import CONFIGS, ROOT

FILES = sorted(CONFIGS.iterdir())


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_case_runs(lantern, file):
    case = yaml.safe_load(file.read_text())
    steady = case["time"].get("end") == "steady"
    settings = (
        ["output.rays=16", "solver.steady_evaluations=20000"]
        if steady
        else [f"time.end=({case['time']['end']})/20"]
    )
    settings += [f"grid.{name}.cells={max(1, axis['cells'] // 2)}" for name, axis in case["grid"].items()]
    if "speed_factor" in case.get("radiation", {}):
        settings.append("radiation.accept_speed_factor=true")  # it is chosen for the whole run, not its start
    lantern("check", file)
    result = lantern.run(file, *(word for setting in settings for word in ("--set", setting)))
    assert result.summary["status"] == ("steady" if steady else "finished")
    assert np.isfinite(result.last["temperature"]).all()
    changing = "radiation_energy" if steady else "density"
    assert not np.allclose(result.last[changing], result.first[changing], rtol=0.01, atol=0)


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_case_is_in_the_manual(file):
    page = (ROOT / "docs/cases.md").read_text()
    assert f"configs/{file.name}" in page
    assert f"(images/cases/{file.stem}.png)" in page
    assert (ROOT / f"docs/images/cases/{file.stem}.png").is_file()


def test_the_verification_page_is_written(lantern):
    lantern.execute([ROOT / "scripts/verify", "--output", "page", "--only", "noh"])
    page = (lantern.folder / "page/verification.md").read_text()
    assert "1 of 1 problems" in page
    assert "| L1 error of density at 240 cells | 0.0" in page
    assert (lantern.folder / "page/images/verification/noh.png").read_bytes().startswith(b"\x89PNG")
