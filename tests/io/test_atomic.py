import pytest

from xocean_ml.io.atomic import remove_leftovers, replacing


def test_a_failure_keeps_the_old_file_and_leaves_nothing(tmp_path):
    (path := tmp_path / "a.txt").write_text("old")
    with pytest.raises(OSError, match="full"), replacing(path, overwrite=True) as temporary:
        temporary.write_text("half")
        raise OSError("The disk is full")
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_is_replaced_only_when_told(tmp_path):
    path = tmp_path / "new" / "a.txt"
    for text in ("first", "second"):
        with replacing(path, overwrite=True) as temporary:
            temporary.write_text(text)
    with pytest.raises(FileExistsError, match="overwrite=True"), replacing(path):
        pass
    assert path.read_text() == "second"


def test_a_folder_that_is_not_a_store_is_never_replaced(tmp_path):
    with pytest.raises(IsADirectoryError), replacing(tmp_path, overwrite=True):
        pass


def test_only_this_files_leftovers_are_removed(tmp_path):
    for name in (".a[1].nc.0a.partial", ".b.nc.0a.partial"):
        (tmp_path / name).touch()
    remove_leftovers(tmp_path / "a[1].nc")
    assert [path.name for path in tmp_path.iterdir()] == [".b.nc.0a.partial"]
