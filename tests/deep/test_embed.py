"""The encoders and `gbald embed`, on tiny random models and, where they load, the real defaults."""

import json
import shutil
import string
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from typer.testing import CliRunner

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
pytest.importorskip("sentence_transformers")
Image = pytest.importorskip("PIL.Image")

from deep.tiny_models import write_image_model, write_other_model, write_text_model  # noqa: E402
from gbald.campaign import Campaign  # noqa: E402
from gbald.cli import build_app  # noqa: E402
from gbald.deep import embed_images, embed_like, embed_texts  # noqa: E402
from gbald.deep._embed import files  # noqa: E402
from gbald.deep._embed.images import ImageEncoder  # noqa: E402
from gbald.deep._embed.texts import TextEncoder  # noqa: E402
from gbald.io import read_pool, sample_digest  # noqa: E402
from gbald.io._embeddings import decode_image, read_rows, rows_path  # noqa: E402
from saved_tables import clean, text_file  # noqa: E402

TEXTS = [" ".join(string.ascii_lowercase[i : 2 * i + 3]) for i in (5, 0, 9, 2, 7, 1, 3)]
PIXELS = np.random.default_rng(0).integers(256, size=(5, 12, 12, 3), dtype=np.uint8)


@pytest.fixture(scope="module")
def text_model(tmp_path_factory):
    return write_text_model(tmp_path_factory.mktemp("text-model"))


@pytest.fixture(scope="module")
def image_model(tmp_path_factory):
    return write_image_model(tmp_path_factory.mktemp("image-model"))


def embed(*arguments, fails=False):
    result = CliRunner().invoke(build_app(), ["embed", *map(str, arguments)])
    assert result.exit_code == fails, result.output
    return result.stderr


def test_a_text_is_the_mean_of_its_tokens_whatever_its_batch(text_model):
    tokenizer = transformers.AutoTokenizer.from_pretrained(text_model)
    network = transformers.AutoModel.from_pretrained(text_model)
    with torch.no_grad():
        states = [network(**tokenizer(t, return_tensors="pt")).last_hidden_state for t in TEXTS]
    expected = np.array([state[0].mean(0).numpy() for state in states])
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    np.testing.assert_allclose(TextEncoder(text_model, batch_size=3)(TEXTS), expected, atol=1e-5)
    assert np.isfinite(embed_texts(["", "a " * 5000], text_model)).all()


def test_images_embed_the_same_each_time_and_in_each_form(image_model):
    vectors = embed_images(PIXELS, image_model)
    pictures = [Image.fromarray(image) for image in PIXELS]
    np.testing.assert_allclose(
        ImageEncoder(image_model, batch_size=2)(pictures), vectors, atol=1e-5
    )
    assert embed_images(PIXELS[..., 0], image_model).shape == (5, 8)


def test_bad_arguments_are_named(text_model, image_model, tmp_path):
    with pytest.raises(TypeError, match=r"texts\[1\] is None"):
        embed_texts(["a", None], text_model)
    with pytest.raises(ValueError, match="uint8"):
        embed_images(PIXELS / 255, image_model)
    with pytest.raises(ValueError, match="image_size"):
        embed_images(PIXELS, image_model, image_size=20)
    with pytest.raises(ValueError, match="device 'abacus'"):
        embed_texts(["a"], text_model, device="abacus")
    with pytest.raises(OSError, match="as a text model"):
        embed_texts(["a"], str(tmp_path))
    with pytest.raises(OSError, match="as an image model"):
        embed_images(PIXELS, text_model)


def test_the_default_text_model_knows_meaning():
    try:
        card, same, other = embed_texts(["I lost my card", "My card is missing", "It is raining"])
    except OSError as error:
        pytest.skip(str(error))
    assert card.shape == (384,)
    assert card @ same > 0.7 > 0.3 > card @ other


def test_the_default_image_model_tells_patterns_apart():
    stripes = np.tile(np.repeat([0, 255], 4), (32, 4)).astype(np.uint8)
    noise = np.random.default_rng(0).integers(256, size=(32, 32), dtype=np.uint8)
    try:
        first, shifted, other = embed_images([stripes, np.roll(stripes, 2, axis=1), noise])
    except OSError as error:
        pytest.skip(str(error))
    assert first.shape == (384,)
    assert first @ shifted > first @ other + 0.3


def test_a_table_becomes_a_pool_with_its_ids_and_text(text_model, tmp_path):
    rows = [
        ["ID", "Question", "topic"],
        *([f"0{i}", t, "a" * (i < 2)] for i, t in enumerate(TEXTS)),
    ]
    table = text_file(delimiter=";", encoding="utf-16")(tmp_path, rows)
    embed(table, "-o", tmp_path / "pool.npy", "--model", text_model)
    pool = read_pool(tmp_path / "pool.npy", label_column="topic")
    np.testing.assert_allclose(pool.X, embed_texts(TEXTS, text_model), atol=1e-5)
    assert (pool.ids[:2], pool.labels) == (["00", "01"], ["a", "a"])
    batch = Campaign.create(tmp_path / "run", tmp_path / "pool.npy").next(1)
    row = batch.rows[0]
    header, line = batch.path.read_text().splitlines()
    assert header.startswith("row,id,Question,") and line.startswith(f"{row},0{row},{TEXTS[row]},")

    np.save(tmp_path / "pool.npy", pool.X[::-1].copy())
    with pytest.raises(ValueError, match="describes another array"):
        read_pool(tmp_path / "pool.npy")


def test_an_interrupted_run_resumes(text_model, tmp_path, monkeypatch):
    table = clean(tmp_path, [["text"], *([text] for text in TEXTS)])
    arguments = [table, "-o", tmp_path / "pool.npy", "--model", text_model]
    forward, calls = TextEncoder._forward, iter([True, True])

    def interrupted(self, batch):
        if not next(calls, False):
            raise OSError("interrupted")
        return forward(self, batch)

    with monkeypatch.context() as patch:
        patch.setattr(files, "_TEXT_CHUNK", 2)
        patch.setattr(TextEncoder, "_forward", interrupted)
        embed(*arguments, fails=True)
    work = tmp_path / "pool.npy.partial"
    work.write_bytes(work.read_bytes()[:-5])  # the kill came in the middle of a record
    assert "other settings" in embed(*arguments[:3], fails=True)
    assert "(4 embedded now)" in embed(*arguments)
    np.testing.assert_allclose(np.load(arguments[2]), embed_texts(TEXTS, text_model), atol=1e-5)
    assert not work.exists()
    assert "(0 embedded now)" in embed(*arguments)


def test_a_file_from_elsewhere_is_not_overwritten(text_model, tmp_path):
    np.save(tmp_path / "mine.npy", [1.0])
    table = clean(tmp_path, [["text"], ["a b"]])
    assert "exists" in embed(table, "-o", tmp_path / "mine.npy", "--model", text_model, fails=True)
    assert np.load(tmp_path / "mine.npy").tolist() == [1.0]


def test_a_folder_with_unreadable_files_that_grows(image_model, tmp_path):
    folder, output = tmp_path / "my photos", tmp_path / "pool.npy"
    (folder / "sub").mkdir(parents=True)
    names = ["b.png", "c.PNG", "sub/d é.png"]
    for name, pixels in zip(names, PIXELS, strict=False):
        Image.fromarray(pixels).save(folder / name, "png")
    (folder / "cut.png").write_bytes((folder / "b.png").read_bytes()[:100])
    for name in ("empty.jpg", "notes.txt", "._b.png"):
        (folder / name).touch()
    notes = embed(folder, "-o", output, "--model", image_model)
    assert all(name in notes for name in ("cut.png", "empty.jpg", "notes.txt"))
    assert read_pool(output).ids == names
    campaign = Campaign.create(tmp_path / "run", output)
    assert f"sub/d é.png,{folder / names[2]}," in campaign.next(3).path.read_text(encoding="utf-8")

    Image.fromarray(PIXELS[3]).save(folder / "a 1.png")
    assert "(1 embedded now)" in embed(folder, "-o", output, "--model", image_model)
    np.testing.assert_allclose(np.load(output), embed_images(PIXELS[:4], image_model), atol=1e-5)
    (task,) = json.loads(campaign.next(1, format="label-studio").path.read_text())
    assert task["data"]["image"] == "/data/local-files/?d=my%20photos/a%201.png"


def test_pictures_are_decoded_as_a_viewer_shows_them(tmp_path):
    def decoded(picture, **options):
        picture.save(tmp_path / "picture.png", **options)
        return np.asarray(decode_image((tmp_path / "picture.png").read_bytes()))

    exif = Image.Exif()
    exif[0x0112] = 6  # the camera was turned
    np.testing.assert_array_equal(
        decoded(Image.fromarray(PIXELS[0]), exif=exif), np.rot90(PIXELS[0], -1)
    )
    assert decoded(Image.new("RGBA", (1, 1))).tolist() == [[[255, 255, 255]]]
    deep = Image.fromarray(np.array([[1000, 2000, 6000]], np.uint16))
    assert decoded(deep)[0, :, 0].tolist() == [0, 51, 255]


@pytest.fixture
def half_done(tmp_path, monkeypatch):
    """Four of six texts, as the first release left them."""
    monkeypatch.chdir(
        shutil.copytree(Path(__file__).parent / "fixtures/version-1", tmp_path / "v1")
    )
    return Path("texts.csv").read_text().splitlines()[1:]


def test_version_1_work_is_resumed(half_done):
    assert "(2 embedded now)" in embed("texts.csv", "--model", "model")
    np.testing.assert_allclose(np.load("texts.npy"), embed_texts(half_done, "model"), atol=1e-5)


def pooled(folder, mode, **config):
    """Make a plain encoder a sentence-transformers model."""
    from sentence_transformers import SentenceTransformer

    SentenceTransformer(str(folder)).save(str(folder))
    Path(folder, "1_Pooling/config.json").write_text(
        json.dumps({"word_embedding_dimension": 8, "pooling_mode": mode})
    )
    Path(folder, "config_sentence_transformers.json").write_text(json.dumps(config))


def token_states(model, text):
    tokens = transformers.AutoTokenizer.from_pretrained(model)(text, return_tensors="pt")
    with torch.no_grad():
        return transformers.AutoModel.from_pretrained(model)(**tokens).last_hidden_state[0].numpy()


def unit(vector):
    return vector / np.linalg.norm(vector)


def test_a_file_is_never_continued_with_other_vectors(half_done):
    pooled("model", "max")  # which the first release ran as the mean
    before = Path("texts.npy.partial").read_bytes()
    assert "no longer gives" in embed("texts.csv", "--model", "model", fails=True)
    assert Path("texts.npy.partial").read_bytes() == before
    assert not Path("texts.npy").exists()


@pytest.mark.parametrize(
    ("mode", "pool"), [("max", lambda s: s.max(0)), (["cls"], lambda s: s[0])], ids=["max", "cls"]
)
def test_a_models_own_pooling_prompt_and_length_are_used(tmp_path, mode, pool):
    if isinstance(mode, list):  # Earlier releases have no such form.
        pytest.importorskip("sentence_transformers", minversion="5.4")
    model = write_text_model(tmp_path, max_position_embeddings=700)
    pooled(model, mode, prompts={"query": "q r "}, default_prompt_name="query")
    text = "a " * 600 + "b c d " * 20
    expected = unit(pool(token_states(model, f"q r {text}")))
    np.testing.assert_allclose(embed_texts([text, "a"], model)[0], expected, atol=1e-6)


@pytest.mark.parametrize("kind", ["t5", "gpt2", "siglip"])
def test_other_text_models_do_not_depend_on_the_batch(tmp_path, kind):
    model = write_other_model(tmp_path, kind)
    encoder = TextEncoder(model)
    together = encoder(TEXTS[:3])
    np.testing.assert_allclose(encoder(TEXTS[1:2])[0], together[1], atol=1e-5)
    assert np.abs(together[0] - together[1]).max() > 1e-3


def test_a_models_own_code_is_refused_without_a_question(tmp_path, capsys):
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Net"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    for call, items in ((embed_texts, ["a"]), (embed_images, PIXELS)):
        with pytest.raises(OSError, match="its own code is not run"):
            call(items, str(tmp_path))
    assert not capsys.readouterr().out


def test_vit_mae_sees_every_patch(tmp_path):
    model, state = write_other_model(tmp_path, "vit_mae"), torch.get_rng_state()
    vectors = embed_images(PIXELS, model)
    np.testing.assert_allclose(embed_images(PIXELS[::-1], model)[::-1], vectors, atol=1e-5)
    assert torch.equal(torch.get_rng_state(), state)


def test_frames_and_series_are_read_by_position(text_model, image_model):
    encoder = TextEncoder(text_model)
    frame = pd.DataFrame({"text": TEXTS[:3]}, index=[2, 0, 1])
    for form in (frame, frame["text"], pa.table({"t": TEXTS[:3]}), pa.array(TEXTS[:3])):
        np.testing.assert_array_equal(encoder(form), encoder(TEXTS[:3]))
    with pytest.raises(ValueError, match="2 columns"):
        encoder(frame.assign(more="a"))
    series = pd.Series(list(PIXELS), index=range(4, -1, -1))
    np.testing.assert_array_equal(*(embed_images(x, image_model) for x in (series, PIXELS)))


def test_deep_and_transparent_images_are_embedded_as_they_look(image_model):
    grey = np.arange(256).reshape(16, 16)
    ink = np.zeros((16, 16, 4), np.uint8)
    ink[..., 3] = 255 - grey
    scan = (500 + 10 * grey).astype(np.uint16)
    forms = [grey.astype(np.uint8), scan, ink, Image.fromarray(scan), Image.fromarray(ink)]
    vectors = embed_images(forms, image_model)
    np.testing.assert_allclose(vectors, vectors[[0] * 5], atol=1e-5)


def test_several_columns_are_embedded_together_and_new_rows_alike(text_model, tmp_path):
    rows = [("a b", "c d"), ("", "e f"), ("g", "")]
    table, output = clean(tmp_path, [["head", "body"], *rows]), tmp_path / "pool.npy"
    embed(table, "-o", output, "--model", text_model, *["--text-column=head", "--text-column=body"])
    vectors, encoder = np.load(output), read_rows(rows_path(output)).encoder
    np.testing.assert_allclose(vectors, embed_texts(["a b c d", "e f", "g"], text_model), atol=1e-5)
    assert encoder["columns"] == ["head", "body"]
    fresh = embed_like(encoder, rows[:1], known={"cells": rows[1], "vector": vectors[1]})
    np.testing.assert_allclose(fresh, vectors[:1], atol=1e-5)
    with pytest.raises(ValueError, match="no longer gives"):
        embed_like(encoder, rows, known={"cells": rows[1], "vector": vectors[0]})


def test_new_images_and_class_names_are_embedded_like_a_folder(image_model, tmp_path):
    Image.fromarray(PIXELS[0]).save(tmp_path / "new.png")
    encoder = {"kind": "image", "model": image_model, "image_size": None}
    expected = embed_images(PIXELS[:1], image_model)
    np.testing.assert_array_equal(embed_like(encoder, [tmp_path / "new.png"]), expected)
    with pytest.raises(ValueError, match="images only"):
        embed_like(encoder, ["a cat"])
    encoder["model"] = write_other_model(tmp_path / "siglip", "siglip")
    assert embed_like(encoder, ["a b"]).shape == embed_like(encoder, [tmp_path / "new.png"]).shape


def as_release_0_2_left_it(output, vectors):
    """Store these vectors with a rows file of version 1, which has no prompt, pooling or probe."""
    np.save(output, vectors)
    header, *lines = rows_path(output).read_text().splitlines()
    header = json.loads(header) | {"version": 1, "digest": sample_digest(vectors)}
    del header["probe"]
    for key in ("prompt", "pooling"):
        header["encoder"].pop(key, None)
    rows_path(output).write_text("\n".join([json.dumps(header), *lines]))
    return read_rows(rows_path(output)).encoder


@pytest.mark.parametrize("name", ["document", "passage"])
def test_documents_and_queries_get_their_own_prompts(tmp_path, name):
    model = write_text_model(tmp_path / "model")
    pooled(model, "mean", prompts={"query": "q ", name: "d "})
    query, document, plain = (unit(token_states(model, f"{p} a b").mean(0)) for p in "qd ")
    np.testing.assert_allclose(embed_texts(["a b"], model, queries=True)[0], query, atol=1e-6)

    table, output = clean(tmp_path, [["text"], ["a b"]]), tmp_path / "pool.npy"
    embed(table, "-o", output, "--model", model)
    np.testing.assert_allclose(np.load(output)[0], document, atol=1e-6)
    settings = read_rows(rows_path(output)).encoder
    np.testing.assert_allclose(embed_like(settings, ["a b"])[0], document, atol=1e-6)
    np.testing.assert_allclose(embed_like(settings, ["a b"], queries=True)[0], query, atol=1e-6)

    settings = as_release_0_2_left_it(output, plain[None])
    for queries in (False, True):
        got = embed_like(
            settings, ["a b"], known={"cells": "a b", "vector": plain}, queries=queries
        )
        np.testing.assert_allclose(got[0], plain, atol=1e-6)
    assert "another prompt or pooling" in embed(table, "-o", output, "--model", model, fails=True)
    np.testing.assert_array_equal(read_pool(output).X[0], plain)


def test_a_searchs_query_gets_the_prompt_for_queries(tmp_path):
    model, output = write_text_model(tmp_path / "model"), tmp_path / "pool.npy"
    pooled(model, "mean", prompts={"query": "q q q q q q "})
    table = clean(tmp_path, [["text"], ["a b"], ["q q q q q q a b"], ["c d"], ["e f"]])
    embed(table, "-o", output, "--model", model)
    arguments = ["select", str(output), "-n", "1", "--find", "yes", "--query", "a b"]
    assert CliRunner().invoke(build_app(), arguments).stdout.startswith("row,id,score\n1,1,")


def test_an_old_file_is_extended_where_only_queries_have_a_prompt(tmp_path):
    model, output = write_text_model(tmp_path / "model"), tmp_path / "pool.npy"
    pooled(model, "mean", prompts={"query": "q "})
    embed(clean(tmp_path, [["text"], ["a b"]]), "-o", output, "--model", model)
    as_release_0_2_left_it(output, unit(token_states(model, "a b").mean(0))[None])
    longer = clean(tmp_path, [["text"], ["a b"], ["c d"]])
    assert "(1 embedded now)" in embed(longer, "-o", output, "--model", model)


@pytest.mark.parametrize("kind", ["ijepa", "siglip_vision_model"])
def test_without_a_class_token_an_image_is_the_mean_of_its_patches(tmp_path, kind):
    model, output = write_other_model(tmp_path / "model", kind), tmp_path / "pool.npy"
    (tmp_path / "images").mkdir()
    Image.fromarray(PIXELS[0]).save(picture := tmp_path / "images/a.png")
    pixels = ImageEncoder(model).prepare(PIXELS[0])[None]
    with torch.no_grad():
        patches = transformers.AutoModel.from_pretrained(model)(pixels).last_hidden_state[0].numpy()
    arguments = [picture.parent, "-o", output, "--model", model]
    embed(*arguments)
    np.testing.assert_allclose(np.load(output)[0], unit(patches.mean(0)), atol=1e-6)

    settings = as_release_0_2_left_it(output, unit(patches[0])[None])
    np.testing.assert_allclose(embed_like(settings, [picture]), np.load(output), atol=1e-6)
    assert "another prompt or pooling" in embed(*arguments, fails=True)


def test_the_probe_shows_that_an_image_model_has_changed(image_model, tmp_path):
    Image.fromarray(PIXELS[0]).save(picture := tmp_path / "a.png")
    embed(tmp_path, "-o", output := tmp_path / "pool.npy", "--model", image_model)
    rows = read_rows(rows_path(output))
    known = {"is_probe": True, "vector": rows.probe}
    assert embed_like(rows.encoder, [picture], known=known).shape == (1, 8)
    other = rows.encoder | {"model": write_other_model(tmp_path / "other", "vit_mae")}
    with pytest.raises(ValueError, match="no longer gives"):
        embed_like(other, [picture], known=known)


def test_a_checkpoint_that_lacks_layers_is_refused(tmp_path):
    config = Path(write_image_model(tmp_path), "config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"num_hidden_layers": 2}))
    with pytest.raises(ValueError, match="vectors would be random"):
        embed_images(PIXELS, str(tmp_path))


def test_encoders_compute_in_full_float32_within_the_memory_there_is(image_model):
    def precision():
        cudnn, products = torch.backends.cudnn, torch.get_float32_matmul_precision()
        return cudnn.allow_tf32, products, torch.is_autocast_enabled("cpu")

    def before_pass(_, __, inputs):
        seen.add(precision())
        if len(inputs["pixel_values"]) > 2:
            raise RuntimeError("MPS backend out of memory")

    encoder, seen = ImageEncoder(image_model), set()
    expected = encoder(PIXELS)
    encoder._network.register_forward_pre_hook(before_pass, with_kwargs=True)
    torch.set_float32_matmul_precision("high")
    try:
        with torch.autocast("cpu"):
            np.testing.assert_allclose(encoder(PIXELS), expected, atol=1e-6)
            assert precision() == (True, "high", True)
    finally:
        torch.set_float32_matmul_precision("highest")
    assert seen == {(False, "highest", False)}
