import csv

import numpy as np
import pytest

import latent
from experiments import cli


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(path):
    with open(path, encoding="utf-8") as stream:
        return list(csv.reader(stream))


def test_new_rows_are_read_as_the_runs_were_and_latents_as_they_are_written(tmp_path):
    rows = "".join(f"é{i};{i}.500;{i * i},5\n" for i in range(1, 20))
    (tmp_path / "t.csv").write_text("id;a;b\n" + rows, "cp1252")
    latent.fit.pca("t.csv", dim=2, decimal=",", encoding="cp1252").save("run")
    (tmp_path / "new.csv").write_text("id;a;b\nZoë;2.500;3\n", "cp1252")
    cli.dispatch(["encode", "run", "new.csv", "z.csv"])
    cli.dispatch(["encode", "run", "z.csv", "back.csv", "--decode"])
    name, *values = table("back.csv")[1]
    assert (name, np.float64(values)) == ("Zoë", pytest.approx([2500, 3], abs=0.01))


def test_filling_in_a_table_changes_only_its_empty_numbers(tmp_path):
    rows = "".join(f"{i / 2},{i}\n" for i in range(40))
    (tmp_path / "t.csv").write_text("a,b\n" + rows)
    latent.fit.autoencoder("t.csv", dim=1, epochs=1).save("run")
    new = 'town,b,zip,a,note,change\nOslo,,007,3.25,"far, cold",-2\nOslo,0.1,008,5,=1+1,\n'
    (tmp_path / "new.csv").write_text(new)
    cli.dispatch(["encode", "run", "new.csv", "filled.csv", "--inpaint"])
    filled, expected = table("filled.csv"), table("new.csv")
    assert 0 < float(filled[1][1]) < 40
    expected[1][1], expected[2][4] = filled[1][1], "'=1+1"
    assert filled == expected
