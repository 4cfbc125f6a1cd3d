from pathlib import Path

import pytest


def test_keys_are_flags_and_the_command_line_wins(run, toy):
    Path("c.toml").write_text('\ufeffmodel = "toy"\r\nFP32 = true\r\njson = true\r\nout = "a"\r\n')
    assert run("export", "--config", "c.toml").record["precision"] == "fp32"
    result = run("export", "--config", "c.toml", "--fp16", "--out", "b").record
    assert (result["precision"], Path(result["model"]).name) == ("fp16", "b")


def test_arguments_and_either_spelling_of_a_key(run, toy):
    Path("c.toml").write_text('model = "toy"\npaths = "gone.jpg"\npoints_csv = "p.csv"')
    assert "gone.jpg: No such file" in run("count", "--config", "c.toml").err
    assert Path("p.csv").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("frame = 3", "'frame', which is none of"),
        ('json = "false"', "write true or false"),
        ("frames = 2.5", "--frames"),
        ("frames = true", "one number"),
        ("frames =", "cannot be read"),
        ("frames = 1\nFrames = 2", "twice"),
    ],
)
def test_a_wrong_file_is_a_usage_error(run, text, cause):
    Path("c.toml").write_text(text)
    ran = run("bench", "--config", "c.toml")
    assert ran.status == 2
    assert cause in ran.err
