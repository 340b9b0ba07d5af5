"""Downloads SmolLM2-135M-Instruct and writes it, unquantised, as the GGUF file named by the first argument.

conda-forge's llama.cpp comes without llama.cpp's own converter, which would also need PyTorch.
"""

import hashlib
import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 (importing it lets NumPy read the bfloat16 weights)
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WEIGHTS_SHA256 = "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c"
FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]


def add_architecture(writer: gguf.GGUFWriter, config: dict) -> None:
    writer.add_name(MODEL)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def add_weights(writer: gguf.GGUFWriter, config: dict, weights: Path) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for name, tensor in sorted(load_file(weights).items()):
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # Rotary embeddings turn rows in pairs. These weights pair a head's two halves; llama.cpp pairs neighbours.
            tensor = tensor.reshape(-1, 2, head_size // 2, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), tensor.astype("float32"))


def main(target: str) -> None:
    folder = Path(snapshot_download(MODEL, allow_patterns=FILES))
    weights = folder / "model.safetensors"
    digest = hashlib.sha256(weights.read_bytes()).hexdigest()
    if digest != WEIGHTS_SHA256:
        sys.exit(f"{weights} has the SHA-256 {digest}; expected {WEIGHTS_SHA256}; if the model changed, update this script")
    config = json.loads((folder / "config.json").read_bytes())

    writer = gguf.GGUFWriter(target, "llama")
    add_architecture(writer, config)
    add_tokenizer(writer, folder)
    add_weights(writer, config, weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(sys.argv[1])
