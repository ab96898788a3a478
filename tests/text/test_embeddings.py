import os

import pytest

from leakline import LeaklineError
from leakline.text import embeddings
from leakline.text.embeddings import embedder
from tests.embedding import MODEL, model_or_skip

load = embedder.__wrapped__  # past the cache, which other tests are glad of


@pytest.fixture
def hub():
    for package in ("onnxruntime", "tokenizers"):
        pytest.importorskip(package)
    return pytest.importorskip("huggingface_hub")


@pytest.mark.model
def test_a_rewording_is_closer_than_another_subject():
    likeness, one = model_or_skip().likeness, "She cannot eat walnuts"
    assert likeness(one, one) == pytest.approx(1)
    assert likeness(one, "Allergic to nuts") > likeness(one, "The train leaves at noon") + 0.3


@pytest.mark.model
@pytest.mark.parametrize("odd", ["", "\0", "half a pair \ud83d", "word " * 5000], ids=len)
def test_any_string_has_a_vector(odd):
    assert model_or_skip().likeness(odd, odd) == pytest.approx(1)


@pytest.mark.model
def test_a_cached_model_and_its_folder_load_without_the_hub(hub, monkeypatch):
    pair = "Owns a boat", "Has a yacht"
    expected = model_or_skip().likeness(*pair)
    monkeypatch.setattr(hub, "hf_hub_download", None)
    folder = hub.try_to_load_from_cache(MODEL, "tokenizer.json").removesuffix("tokenizer.json")
    assert load(MODEL).likeness(*pair) == load(folder).likeness(*pair) == expected


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(embeddings, "find_spec", lambda _: None)
    with pytest.raises(LeaklineError, match="needs the 'semantic' extra"):
        load(MODEL)


@pytest.mark.usefixtures("hub")
def test_an_empty_folder_and_a_damaged_model_are_told_apart(tmp_path):
    with pytest.raises(LeaklineError, match="is not a model folder"):
        load(str(tmp_path))
    for name in ("tokenizer.json", "model.onnx"):
        (tmp_path / name).write_text("junk")
    with pytest.raises(LeaklineError, match="is damaged"):
        load(str(tmp_path))


def test_a_failing_hub_is_named_and_was_asked_with_telemetry_off(hub, monkeypatch):
    def unreachable(*_):
        raise OSError

    monkeypatch.setattr(hub, "hf_hub_download", unreachable)
    switches = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY")
    for switch in switches:
        monkeypatch.delenv(switch, raising=False)
    with pytest.raises(LeaklineError, match="the model hub did not give"):
        load("nobody/nothing")
    assert [os.environ[switch] for switch in switches] == ["1", "1"]
