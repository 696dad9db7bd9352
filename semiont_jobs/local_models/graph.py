"""Building an int8 ONNX graph from the weights of a BERT recogniser, encoder or embedder, with no torch.

It runs once, as `python -m ... CONFIG WEIGHTS TARGET`, in a process of its own that gives its memory back.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors import safe_open

from semiont_jobs.atomic import write_atomically
from semiont_jobs.wire import JsonObject

FUSED = "com.microsoft"


def quantised(matrix: Any, *, in_pairs: bool) -> tuple[Any, Any]:
    """The weights in int8, and each column's scale.

    Without VNNI, x86's fastest product adds two neighbouring rows' terms in 16 bits. With `in_pairs`, each
    two such weights add up to 128 at most, so that inputs of up to 255 cannot overflow it.
    """
    largest = np.abs(matrix).max(axis=0)
    if in_pairs:
        largest = np.maximum(largest, np.abs(matrix[:-1:2] + matrix[1::2]).max(axis=0))
    scales = np.maximum(largest, 1e-12) / 127
    return np.round(matrix / scales).astype(np.int8), scales


class _Graph:
    def __init__(self, weights: Any, config: JsonObject, *, in_pairs: bool) -> None:
        self._weights = weights
        self._config = config
        self._in_pairs = in_pairs
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.states: list[str] = []

    def encoded(self, ids: str, positions: str, prefix: str = "") -> str:
        """Each token's last state."""
        words = self._constant(self._weight(f"{prefix}embeddings.word_embeddings.weight").astype(np.float16))
        places = self._weight(f"{prefix}embeddings.position_embeddings.weight")
        places = places + self._weight(f"{prefix}embeddings.token_type_embeddings.weight")[0]
        state = self._normalised(
            self._node("Cast", self._node("Gather", words, ids), to=TensorProto.FLOAT),
            self._node("Gather", self._constant(places), positions),
            f"{prefix}embeddings",
        )
        for number in range(self._config["num_hidden_layers"]):
            state = self._layer(state, f"{prefix}encoder.layer.{number}")
            self.states.append(state)
        return state

    def logits(self, state: str) -> str:
        scores = self._node("MatMul", state, self._constant(self._weight("classifier.weight").T))
        return self._node("Add", scores, self._constant(self._weight("classifier.bias")))

    def _layer(self, state: str, name: str) -> str:
        views = [self._dense(state, f"{name}.attention.self.{view}") for view in ("query", "key", "value")]
        heads = self._config["num_attention_heads"]
        attended = self._node("MultiHeadAttention", *views, domain=FUSED, num_heads=heads)
        attended = self._dense(attended, f"{name}.attention.output.dense")
        state = self._normalised(attended, state, f"{name}.attention.output")
        inner = self._node("Gelu", self._dense(state, f"{name}.intermediate.dense"), domain=FUSED)
        return self._normalised(self._dense(inner, f"{name}.output.dense"), state, f"{name}.output")

    def _dense(self, state: str, name: str) -> str:
        matrix, scales = quantised(self._weight(f"{name}.weight").T, in_pairs=self._in_pairs)
        constants = matrix, scales, np.zeros(len(scales), np.int8), self._weight(f"{name}.bias")
        return self._node("DynamicQuantizeMatMul", state, *map(self._constant, constants), domain=FUSED)

    def _normalised(self, state: str, skipped: str, name: str) -> str:
        scale, bias = (
            self._constant(self._weight(f"{name}.LayerNorm.{part}")) for part in ("weight", "bias")
        )
        summed = self._node("Add", state, skipped)
        return self._node("LayerNormalization", summed, scale, bias, epsilon=self._config["layer_norm_eps"])

    def _weight(self, name: str) -> Any:
        if name not in self._weights.keys():  # noqa: SIM118 (it is no mapping)
            name = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
        return self._weights.get_tensor(name).astype(np.float32)

    def _constant(self, array: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(array), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [f"n{len(self.nodes)}"], **attributes))
        return str(self.nodes[-1].output[0])


def build(config: Path, weights: Path, target: Path) -> None:
    with safe_open(weights, "numpy") as tensors:
        names = tensors.keys()
        is_embedder = "embeddings.word_embeddings.weight" in names
        # Other scales would change an embedder's vectors, which must match the stored ones.
        graph = _Graph(tensors, json.loads(config.read_bytes()), in_pairs=not is_embedder)
        state = graph.encoded("ids", "positions", "" if is_embedder else "bert.")
        # The state after each layer, and then a recogniser's scores.
        given = [state] if is_embedder else [*graph.states]
        given += [graph.logits(state)] if "classifier.weight" in names else []
    inputs = [helper.make_tensor_value_info(one, TensorProto.INT64, [1, "n"]) for one in ("ids", "positions")]
    outputs = [helper.make_tensor_value_info(one, TensorProto.FLOAT, [1, "n", None]) for one in given]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "bert", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid(FUSED, 1)],
        ir_version=9,
    )
    write_atomically(target, model.SerializeToString(), durable=True, private=False)


if __name__ == "__main__":
    build(*map(Path, sys.argv[1:]))
