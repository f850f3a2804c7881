"""write_gguf.py NAME TARGET: downloads a model of Llama's architecture and writes it for llama.cpp.

It runs in an environment of its own, which has the packages that it imports."""

import json
import sys
from pathlib import Path

import gguf
import numpy
from huggingface_hub import hf_hub_download
from safetensors import deserialize

name, target = sys.argv[1:]


def download(file):
    return Path(hf_hub_download(name, file, cache_dir=Path(target).with_name("download"))).read_bytes()


config, tokenizer, template = (json.loads(download(f"{f}.json")) for f in ("config", "tokenizer", "tokenizer_config"))
heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
writer = gguf.GGUFWriter(target, "llama")
writer.add_block_count(config["num_hidden_layers"])
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(heads["q_proj"])
writer.add_head_count_kv(heads["k_proj"])
writer.add_rope_freq_base(config["rope_theta"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

words = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
special = {token["content"] for token in tokenizer["added_tokens"]}
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(words)
writer.add_token_types([gguf.TokenType.CONTROL if word in special else gguf.TokenType.NORMAL for word in words])
writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]])
writer.add_bos_token_id(config["bos_token_id"])
writer.add_eos_token_id(config["eos_token_id"])
writer.add_chat_template(template["chat_template"])

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
for key, tensor in deserialize(download("model.safetensors")):
    assert tensor["dtype"] == "BF16", tensor["dtype"]
    bits = numpy.frombuffer(tensor["data"], numpy.uint16).astype(numpy.uint32) << 16
    values = bits.view(numpy.float32).reshape(tensor["shape"])
    if count := heads.get(key.split(".")[-2]):  # llama.cpp rotates neighbouring rows, not the two halves of a head
        values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
    stored = values.astype(numpy.float16) if values.ndim == 2 else values
    writer.add_tensor(names.get_name(key, try_suffixes=(".weight",)), stored)
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
