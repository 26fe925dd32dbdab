import pytest

from skactive._vision.folder import find_images


@pytest.mark.parametrize(
    "name",
    [
        *("@eaDir", "#recycle", "#snapshot", "@Recycle", "@Recently-Snapshot", ".@__thumb"),
        *("$RECYCLE.BIN", "$Recycle.Bin", "System Volume Information", "__MACOSX", "lost+found"),
    ],
)
def test_a_systems_own_folders_are_passed_over(make_folder, name):
    folder = make_folder(["a.jpg", f"{name}/a.jpg/thumb.jpg", f"day1/{name}/b.jpg"])
    assert find_images(folder) == ["a.jpg"]


def test_a_users_folders_with_such_signs_are_searched(make_folder):
    paths = ["#1/a.jpg", "$5/a.jpg", "@home/a.jpg", "recycle/a.jpg", "recycled/a.jpg"]
    assert find_images(make_folder(paths)) == paths
