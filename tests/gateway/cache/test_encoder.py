import asyncio

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from tailspan_core.config.encoder import DEFAULT_MODEL, EncoderConfig
from tailspan_core.errors import UnavailableError
from tailspan_gateway.routing.embedder import Embedder
from tailspan_gateway.routing.encoder import load_encoder
from tests.support.encoder import real_encoder


@pytest.fixture
def folder(tmp_path):
    revision = real_encoder().name.partition("@")[2]
    (tmp_path / "onnx").mkdir()
    for name in (EncoderConfig().file, "tokenizer.json"):
        (tmp_path / name).symlink_to(hf_hub_download(DEFAULT_MODEL, name, revision=revision))
    return tmp_path


def test_a_rewording_is_nearer_than_another_topic():
    question, rewording, other = (
        real_encoder().embed(text).vector
        for text in ("How do I reset my password?", "How can I reset my password", "Is it raining in Oslo?")
    )
    assert np.linalg.norm(question) == pytest.approx(1)
    assert question @ rewording > 0.95
    assert question @ other < 0.2


@pytest.mark.parametrize(
    "text", ["word " * 200, "x" * 1_000_000, "Is 🍕 healthy?"], ids=["long", "huge", "emoji"]
)
def test_a_text_that_the_model_cannot_read_in_full_is_not_whole(text):
    assert real_encoder().embed("A short question").whole
    assert not real_encoder().embed(text).whole


def test_a_folder_gives_the_same_vectors_as_the_hub(folder):
    encoder = load_encoder(EncoderConfig(folder=folder, sha256=real_encoder().sha256))
    assert np.array_equal(encoder.embed("hello").vector, real_encoder().embed("hello").vector)


def test_a_model_with_another_checksum_is_refused(folder):
    with pytest.raises(UnavailableError, match="has the checksum afdb6f1a"):
        load_encoder(EncoderConfig(folder=folder, sha256="0" * 64))


async def test_a_missing_model_is_logged_and_gives_no_embedding(tmp_path, caplog):
    embedder = Embedder(EncoderConfig(folder=tmp_path))
    await embedder.start()
    assert await embedder.embed("hello") is None
    assert embedder.problem == "unavailable"
    assert "gateway.encoder.folder" in caplog.text


async def test_a_text_is_embedded_once():
    embedder = Embedder(EncoderConfig(), real_encoder())
    assert await embedder.embed("hello") is await embedder.embed("hello")


async def test_texts_past_the_queues_limit_go_without(caplog):
    embedder = Embedder(EncoderConfig(max_waiting=2), real_encoder())
    embeddings = await asyncio.gather(*(embedder.embed(f"question {number}") for number in range(5)))
    assert [embedding is not None for embedding in embeddings] == [True, True, False, False, False]
    assert caplog.text.count("overloaded") == 1
    assert await embedder.embed("later") is not None
