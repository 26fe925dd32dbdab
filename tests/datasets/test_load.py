"""Each loader, on small files in the layout that its dataset is published in."""

import gzip
import hashlib
import json
import pickle
import struct
from urllib.error import URLError

import numpy as np
import pytest
import torchvision
from numpy.testing import assert_array_equal
from PIL import Image
from scipy.io import savemat

from skactive.datasets import load_dataset

RED, BLUE = (255, 0, 0), (0, 0, 255)


@pytest.fixture(autouse=True)
def _offline(monkeypatch):
    def refuse(*args, **kwargs):
        raise URLError("no network")

    monkeypatch.setattr("urllib.request.urlopen", refuse)


def pixels(*shape, seed=0):
    return np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return hashlib.md5(content).hexdigest()


def write_idx_files(folder, train="train", test="t10k", suffix=""):
    arrays = [pixels(6, 28, 28), pixels(6) % 10, pixels(4, 28, 28, seed=1), pixels(4, seed=1) % 10]
    names = [f"{split}-{kind}" for split in (train, test) for kind in ("images", "labels")]
    for name, array in zip(names, arrays, strict=True):
        header = struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape)
        write(folder / f"{name}-idx{array.ndim}-ubyte{suffix}", header + array.tobytes())
    return arrays


def write_image(path, colour, size=(8, 8), mode="RGB"):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, colour).convert(mode).save(path)


def assert_same(data, arrays):
    for loaded, written in zip(data, arrays, strict=True):
        assert_array_equal(loaded, written)


def assert_red_is(label, data):
    for X, y in (data[:2], data[2:]):
        assert X.dtype == np.uint8
        assert_array_equal(X[:, 0, 0, 0] > 200, y == label)


def test_digits_are_split_by_class_with_no_row_lost():
    X_train, y_train, X_test, y_test = load_dataset("digits")
    assert (len(X_train) + len(X_test), X_train.dtype, X_train.max()) == (1797, np.uint8, 255)
    share = np.bincount(y_test) / (np.bincount(y_train) + np.bincount(y_test))
    assert share == pytest.approx(0.3, abs=0.005)


@pytest.mark.parametrize(("name", "place"), [("mnist", "MNIST"), ("fashion-mnist", "FashionMNIST")])
def test_mnist_and_fashion_mnist(tmp_path, name, place):
    arrays = write_idx_files(tmp_path / place / "raw")
    assert_same(load_dataset(name, root=tmp_path), arrays)


def test_emnist_is_the_balanced_split_turned_upright(tmp_path):
    names = "emnist-balanced-train", "emnist-balanced-test"
    X_train, y_train, X_test, y_test = write_idx_files(tmp_path / "EMNIST" / "raw", *names)
    upright = [X_train.swapaxes(1, 2), y_train, X_test.swapaxes(1, 2), y_test]
    assert_same(load_dataset("emnist", root=tmp_path), upright)


@pytest.mark.parametrize(("name", "key"), [("cifar10", "labels"), ("cifar100", "fine_labels")])
def test_cifar(tmp_path, monkeypatch, name, key):
    dataset = getattr(torchvision.datasets, name.upper())
    folder, arrays = tmp_path / dataset.base_folder, []
    for listing in ("train_list", "test_list"):
        names = [file for file, _ in getattr(dataset, listing)]
        X, y = pixels(len(names), 2, 3072, seed=len(arrays)), pixels(len(names), 2) % 10
        batches = [pickle.dumps({"data": X[i], key: y[i].tolist()}) for i in range(len(names))]
        checksums = [(n, write(folder / n, batch)) for n, batch in zip(names, batches, strict=True)]
        monkeypatch.setattr(dataset, listing, checksums)
        arrays += [X.reshape(-1, 3, 32, 32), y.ravel()]
    meta = pickle.dumps({dataset.meta["key"]: list("abcdefghij")})
    monkeypatch.setitem(dataset.meta, "md5", write(folder / dataset.meta["filename"], meta))
    assert_same(load_dataset(name, root=tmp_path), arrays)


def test_svhn_calls_its_class_ten_zero(tmp_path, monkeypatch):
    X = pixels(3, 3, 32, 32)
    for split in ("train", "test"):
        url, name, _ = torchvision.datasets.SVHN.split_list[split]
        savemat(tmp_path / name, {"X": X.transpose(2, 3, 1, 0), "y": [[1], [10], [9]]})
        checksum = hashlib.md5((tmp_path / name).read_bytes()).hexdigest()
        monkeypatch.setitem(torchvision.datasets.SVHN.split_list, split, [url, name, checksum])
    assert_same(load_dataset("svhn", root=tmp_path), [X, [1, 0, 9]] * 2)


def test_food101_is_resized_to_75(tmp_path):
    folder = tmp_path / "food-101"
    for split, numbers in {"train": [1, 2], "test": [3]}.items():
        listing = {dish: [f"{dish}/{n}" for n in numbers] for dish in ("waffles", "pizza")}
        write(folder / "meta" / f"{split}.json", json.dumps(listing).encode())
    for n in (1, 2, 3):
        write_image(folder / "images" / "pizza" / f"{n}.jpg", RED, (512, 384))
        write_image(folder / "images" / "waffles" / f"{n}.jpg", BLUE, (300, 512))
    data = load_dataset("food101", root=tmp_path)
    assert (data.X_train.shape, data.X_test.shape) == ((4, 3, 75, 75), (2, 3, 75, 75))
    assert_red_is("pizza", data)


def test_tiny_imagenet_tests_on_its_labelled_validation_images(tmp_path):
    folder = tmp_path / "tiny-imagenet-200"
    write(folder / "wnids.txt", b"n01\nn02\n")
    write(folder / "train" / "n01" / "n01_boxes.txt", b"n01_0.JPEG\t0\t0\t9\t9\n")
    write_image(folder / "train" / "n01" / "images" / "n01_0.JPEG", RED, (64, 64))
    write_image(folder / "train" / "n02" / "images" / "n02_0.JPEG", BLUE, (64, 64), mode="L")
    write_image(folder / "val" / "images" / "val_0.JPEG", BLUE, (64, 64))
    write_image(folder / "val" / "images" / "val_1.JPEG", RED, (64, 64))
    write_image(folder / "test" / "images" / "test_0.JPEG", RED, (64, 64))
    annotations = b"val_0.JPEG\tn02\t0\t32\t44\t62\nval_1.JPEG\tn01\t52\t55\t57\t59\n"
    write(folder / "val" / "val_annotations.txt", annotations)
    data = load_dataset("tiny-imagenet", root=tmp_path)
    assert (data.X_train.shape, data.y_test.tolist()) == ((2, 3, 64, 64), ["n02", "n01"])
    assert_red_is("n01", data)
    assert_same(load_dataset(folder), data)


@pytest.mark.parametrize(("suffix", "separator"), [(".csv", ","), ("", ","), (".tab", "\t")])
def test_ham10000_joins_both_parts_to_its_metadata(tmp_path, suffix, separator):
    folder, lines = tmp_path / "ham10000", ["lesion_id,image_id,dx,dx_type,age,sex,localization"]
    for n in range(20):
        label, colour = ("mel", RED) if n % 4 == 0 else ("nv", BLUE)
        lines.append(f"HAM_{n},ISIC_{n},{label},histo,80.0,male,scalp")
        write_image(folder / f"HAM10000_images_part_{n % 2 + 1}/ISIC_{n}.jpg", colour, (60, 45))
    write(folder / f"HAM10000_metadata{suffix}", "\n".join(lines).replace(",", separator).encode())
    data = load_dataset("ham10000", root=tmp_path)
    assert (data.X_train.shape, sorted(data.y_test)) == ((17, 3, 75, 75), ["mel", "nv", "nv"])
    assert_red_is("mel", data)

    (folder / "HAM10000_images_part_2" / "ISIC_7.jpg").unlink()
    with pytest.raises(ValueError, match=r"1 of the images .* such as ISIC_7.jpg"):
        load_dataset(folder)


@pytest.mark.parametrize(
    ("name", "files", "place"),
    [
        ("mnist", "ubyte.gz", "MNIST/raw"),
        ("fashion-mnist", "ubyte.gz", "FashionMNIST/raw"),
        ("emnist", "gzip.zip", "EMNIST/raw"),
        ("cifar10", "cifar-10-python.tar.gz", ""),
        ("cifar100", "cifar-100-python.tar.gz", ""),
        ("svhn", "test_32x32.mat", ""),
        ("food101", "food-101.tar.gz", ""),
        ("tiny-imagenet", "tiny-imagenet-200.zip", "tiny-imagenet-200"),
        ("ham10000", "HAM10000_metadata.csv", "ham10000"),
    ],
)
def test_a_failed_download_says_what_to_put_where(tmp_path, name, files, place):
    with pytest.raises(OSError, match=files) as failure:
        load_dataset(name, root=tmp_path)
    assert f" in {tmp_path / place}" in str(failure.value)


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_a_folder_of_idx_files(tmp_path, suffix):
    arrays = write_idx_files(tmp_path, suffix=suffix)
    assert_same(load_dataset(tmp_path), arrays)


def test_idx_numbers_are_big_endian(tmp_path):
    write_idx_files(tmp_path)
    write(tmp_path / "t10k-labels-idx1-ubyte", struct.pack(">HBBI2i", 0, 0x0C, 1, 2, 300, 1))
    assert load_dataset(tmp_path).y_test.tolist() == [300, 1]


def test_a_cut_or_missing_idx_file_is_named(tmp_path):
    write_idx_files(tmp_path)
    path = tmp_path / "t10k-images-idx3-ubyte"
    path.write_bytes(path.read_bytes()[:-784])
    with pytest.raises(ValueError, match="t10k-images-idx3-ubyte is cut short"):
        load_dataset(tmp_path)
    path.unlink()
    with pytest.raises(ValueError, match="one IDX file of test images, but it has none"):
        load_dataset(tmp_path)


def test_an_npz_is_returned_as_it_is(tmp_path):
    arrays = [np.eye(3), np.array(["a", "b", "a"]), np.ones((1, 3)), np.array(["b"])]
    keys = ["X_train", "y_train", "x_test", "y_test"]
    np.savez(tmp_path / "data.npz", **dict(zip(keys, arrays, strict=True)))
    assert_same(load_dataset(tmp_path / "data.npz"), arrays)
    with pytest.raises(ValueError, match="Only image files can be resized"):
        load_dataset(tmp_path / "data.npz", image_size=8)


def test_a_wrong_file_or_name_is_explained(tmp_path):
    np.savez(tmp_path / "part.npz", x_train=[1], y_train=[1])
    with pytest.raises(ValueError, match=r"lacks the arrays \['x_test', 'y_test'\]"):
        load_dataset(tmp_path / "part.npz")
    np.savez(tmp_path / "objects.npz", x_train=[1], y_train=[None], x_test=[1], y_test=[1])
    with pytest.raises(ValueError, match="must hold numbers or text"):
        load_dataset(tmp_path / "objects.npz")
    write(tmp_path / "table.csv", b"a,b\n")
    with pytest.raises(ValueError, match=r"not an \.npz archive"):
        load_dataset(tmp_path / "table.csv")
    with pytest.raises(FileNotFoundError, match="one of the datasets digits, mnist"):
        load_dataset("minst")


def test_a_name_that_is_also_a_folder_here_is_not_guessed_silently(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "digits").mkdir()
    with pytest.warns(UserWarning, match=r"write \./digits"):
        assert len(load_dataset("digits").y_train) == 1258


def write_classes(folder, n_each, classes=("cat", "dog"), size=(8, 8)):
    for n in range(n_each):
        write_image(folder / classes[0] / f"{n}.png", RED, size)
        write_image(folder / classes[1] / "nested" / f"{n}.PNG", BLUE, size)


@pytest.mark.parametrize("test_name", ["test", "Val"])
def test_class_folders_keep_their_own_split(tmp_path, test_name):
    write_classes(tmp_path / "train", 3)
    write_classes(tmp_path / test_name, 2)
    data = load_dataset(tmp_path)
    assert (data.X_train.shape, data.X_test.shape) == ((6, 3, 8, 8), (4, 3, 8, 8))
    assert_red_is("cat", data)


@pytest.mark.parametrize(
    ("place", "classes"), [("", ("cat", "dog")), ("train", ("cat", "dog")), ("", ("train", "bus"))]
)
def test_class_folders_without_a_test_set_hold_out_a_fifth(tmp_path, place, classes):
    write_classes(tmp_path / place, 5, classes)
    data = load_dataset(tmp_path)
    assert (len(data.y_train), sorted(data.y_test)) == (8, sorted(classes))
    assert_red_is(classes[0], data)


@pytest.mark.parametrize(
    ("train", "test", "image_size", "expected"),
    [((8, 6), (8, 6), None, (6, 8)), ((8, 8), (9, 9), None, (64, 64)), ((8, 8), (8, 8), 5, (5, 5)),
     ((200, 200), (200, 200), None, (64, 64))],
)  # fmt: skip
def test_images_end_at_one_size(tmp_path, train, test, image_size, expected):
    write_classes(tmp_path / "train", 1, size=train)
    write_classes(tmp_path / "test", 1, size=test)
    data = load_dataset(tmp_path, image_size=image_size)
    assert data.X_train.shape[2:] == data.X_test.shape[2:] == expected


def test_a_class_of_one_image_is_not_lost_to_the_test_set(tmp_path):
    for name in "abcdefghij":
        write_image(tmp_path / name / "only.png", RED)
    assert load_dataset(tmp_path).y_train.tolist() == list("abcdefghij")


def test_a_corrupt_image_is_named_and_leaves_with_its_label(tmp_path):
    write_classes(tmp_path, 5)
    write(tmp_path / "cat" / "0-broken.jpg", b"not a picture")
    with pytest.warns(UserWarning, match="0-broken.jpg"):
        assert_red_is("cat", load_dataset(tmp_path))


def test_an_image_outside_the_class_folders_is_refused(tmp_path):
    write_classes(tmp_path, 2)
    write_image(tmp_path / "loose.png", RED)
    with pytest.raises(ValueError, match=r"loose\.png has no class"):
        load_dataset(tmp_path)
