import io
import struct

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from latent import InputError
from latent.io import array_files, files

X = np.array([[0, 1.5, 0], [2, 0, -3]])


def mat(held, **options):
    scipy.io.savemat(stream := io.BytesIO(), held, **options)
    return stream.getvalue()


def read(tmp_path, content):
    (tmp_path / "x.mat").write_bytes(content)
    found = array_files.read(files.find_one(tmp_path / "x.mat"))
    return {stored.name.split()[1]: stored.values for stored in found}


@pytest.mark.parametrize("options", [{"format": "4"}, {"do_compression": True}])
def test_real_matrices_are_read_and_the_rest_passed_over(tmp_path, options):
    held = {"file": X, "note": "text", "waves": X * 1j, "s": scipy.sparse.csc_array(X)}
    found = read(tmp_path, mat(held, **options))
    assert list(found) == ["file", "s"]
    np.testing.assert_array_equal(found["file"], X)
    np.testing.assert_array_equal(found["s"].toarray(), X)


def test_suitesparse_gives_its_matrix(tmp_path):
    problem = {"title": "A beam", "A": scipy.sparse.csc_array(X), "b": X[:, :1], "id": 7}
    (found,) = read(tmp_path, mat({"Problem": problem})).values()
    np.testing.assert_array_equal(found.toarray(), X)


SOUND = mat({"s": scipy.sparse.csc_array(X)})
DAMAGED = {
    "cut": SOUND[:-30],
    "a type that crashes SciPy": SOUND.replace(
        struct.pack("<ii", 9, 24), struct.pack("<ii", 0, 24)
    ),
    "a billion rows": SOUND.replace(struct.pack("<ii", 2, 3), struct.pack("<ii", 10**9, 3), 1),
    "version 7.3": b"MATLAB 7.3".ljust(124) + b"\0\2IM" + bytes(400),
}


@pytest.mark.parametrize("fault", DAMAGED)
def test_a_damaged_file_is_one_line(tmp_path, fault):
    with pytest.raises(InputError, match=r"x\.mat cannot be read: it (is damaged|claims)") as error:
        read(tmp_path, DAMAGED[fault])
    assert "\n" not in str(error.value)
