import resource

import pytest


@pytest.mark.parametrize(
    "command",
    [
        "detect DIVE",
        "detect DIVE --video --bag",
        "survey DIVE",
        "evaluate DIVE --labels /truth/labels",
        "simulate --seconds 1",
    ],
)
def test_a_full_disk_gives_one_error_and_no_result(uw_debris, dive_bag, tmp_path, command):
    arguments = [dive_bag if argument == "DIVE" else argument for argument in command.split()]
    options = [] if "simulate" in command else ["--input-size", 160]
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        result = uw_debris(*arguments, *options, "--out", tmp_path / "out")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result.status == 1
    assert result.err.endswith(("File too large\n", "disk I/O error\n")), result.err
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] in ([], [".run.json"])
