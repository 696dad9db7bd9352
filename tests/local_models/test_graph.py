"""The weights of a local model in int8."""

import json

import numpy as np
import safetensors.numpy

from semiont_jobs.local_models.encoder import Encoder
from semiont_jobs.local_models.graph import quantised

LARGEST_INPUT = 255
WEIGHTS = np.random.default_rng(1).uniform(-1, 1, (768, 64))


def largest_sum(matrix):
    """Of two neighbouring rows' terms, over all inputs."""
    first, second = matrix[::2].astype(int), matrix[1::2].astype(int)
    return LARGEST_INPUT * np.abs([first, second, first + second]).max()


def test_weights_scaled_in_pairs_cannot_overflow_16_bits():
    assert largest_sum(quantised(WEIGHTS, in_pairs=True)[0]) < 2**15
    assert largest_sum(quantised(WEIGHTS, in_pairs=False)[0]) >= 2**15


def test_weights_scaled_in_pairs_are_off_by_half_a_step_at_most():
    matrix, scales = quantised(WEIGHTS, in_pairs=True)
    assert (np.abs(matrix * scales - WEIGHTS) <= scales / 2).all()


def test_an_encoder_with_no_labels_and_older_names_for_its_weights_gives_each_words_states(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "北", "京", "。", "Ber", "##lin"]
    shapes = {f"embeddings.{kind}_embeddings.weight": (140, 8) for kind in ("word", "position", "token_type")}
    views = [f"attention.self.{view}" for view in ("query", "key", "value")]
    for name in (*views, "attention.output.dense", "intermediate.dense", "output.dense"):
        shapes |= {f"encoder.layer.0.{name}.weight": (8, 8), f"encoder.layer.0.{name}.bias": (8,)}
    for name in ("embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"):
        shapes |= {f"{name}.LayerNorm.{part}": (8,) for part in ("gamma", "beta")}
    draws = np.random.default_rng(1)
    weights = {f"bert.{name}": draws.random(shape, np.float32) for name, shape in shapes.items()}
    safetensors.numpy.save_file(weights, tmp_path / "model.safetensors")
    config = {"num_hidden_layers": 1, "num_attention_heads": 2, "layer_norm_eps": 1e-12}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "tokenizer_config.json").write_text('{"do_lower_case": false}')
    (tmp_path / "vocab.txt").write_text("\n".join(vocabulary), "utf-8")

    text = "北京Berlin。" * 30
    first, second = Encoder(str(tmp_path)).read(text, [1])
    assert [text[one.start : one.end] for one in second.words[:4]] == ["北", "京", "Berlin", "。"]
    assert (first.scores, first.states.shape) == (None, (100, 8))
    normalised = (first.states - weights["bert.encoder.layer.0.output.LayerNorm.beta"]) / weights[
        "bert.encoder.layer.0.output.LayerNorm.gamma"
    ]
    assert np.abs(normalised.mean(axis=1)).max() < 1e-3
