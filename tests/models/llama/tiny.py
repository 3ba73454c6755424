"""Models with random weights and one token for each byte: real architectures, read in no time."""

import gguf
import numpy as np

WIDTH = 64
# Like Qwen3.5's, it opens a reply with words that it leaves out of the history.
TEMPLATE = (
    "{% for m in messages %}<s>{{ m.role }}\n{{ m.content }}</s>{% endfor %}<s>assistant\n"
    "{% if OPENS %}Well: {% endif %}"
)
_FEED_FORWARD = {f"ffn_{name}.weight": (WIDTH, WIDTH) for name in ("gate", "up", "down")}
_ATTENTION = {f"attn_{name}.weight": (WIDTH, WIDTH) for name in ("q", "k", "v", "output")}
_LAYERS = {
    "llama": [{**_ATTENTION, **_FEED_FORWARD, "ffn_norm.weight": (WIDTH,)}] * 2,
    "qwen35": [
        {
            **_FEED_FORWARD,
            "post_attention_norm.weight": (WIDTH,),
            "attn_qkv.weight": (3 * 2 * WIDTH, WIDTH),
            "attn_gate.weight": (2 * WIDTH, WIDTH),
            "ssm_conv1d.weight": (3 * 2 * WIDTH, 4),
            "ssm_dt.bias": (4,),
            "ssm_a": (4,),
            "ssm_beta.weight": (4, WIDTH),
            "ssm_alpha.weight": (4, WIDTH),
            "ssm_norm.weight": (32,),
            "ssm_out.weight": (WIDTH, 2 * WIDTH),
        },
        {
            **_ATTENTION,
            **_FEED_FORWARD,
            "post_attention_norm.weight": (WIDTH,),
            "attn_q.weight": (2 * WIDTH, WIDTH),
            "attn_q_norm.weight": (32,),
            "attn_k_norm.weight": (32,),
        },
    ],
    "mamba": [
        {
            "ssm_in.weight": (4 * WIDTH, WIDTH),
            "ssm_conv1d.weight": (2 * WIDTH, 4),
            "ssm_conv1d.bias": (2 * WIDTH,),
            "ssm_x.weight": (4 + 2 * 32, 2 * WIDTH),
            "ssm_dt.weight": (2 * WIDTH, 4),
            "ssm_dt.bias": (2 * WIDTH,),
            "ssm_a": (2 * WIDTH, 32),
            "ssm_d": (2 * WIDTH,),
            "ssm_out.weight": (WIDTH, 2 * WIDTH),
        }
    ],
}


def write_tiny(path, architecture):
    writer, layers = gguf.GGUFWriter(path, architecture), _LAYERS[architecture]
    writer.add_context_length(4096)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_block_count(len(layers))
    writer.add_head_count(0 if architecture == "mamba" else 2)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_rope_dimension_sections([6, 5, 5, 0])
    writer.add_uint32(f"{architecture}.full_attention_interval", 2)
    writer.add_ssm_conv_kernel(4)
    writer.add_ssm_inner_size(2 * WIDTH)
    writer.add_ssm_state_size(32)
    writer.add_ssm_time_step_rank(4)
    writer.add_ssm_group_count(4 if architecture == "qwen35" else 0)

    kinds = gguf.TokenType
    tokens = ["<unk>", "<s>", "</s>", "▁", *(f"<0x{byte:02X}>" for byte in range(256))]
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.UNKNOWN, *[kinds.CONTROL] * 2, kinds.NORMAL, *[kinds.BYTE] * 256])
    writer.add_add_space_prefix(False)
    writer.add_chat_template(TEMPLATE.replace("OPENS", str(architecture != "llama")))

    shapes = {"token_embd.weight": (len(tokens), WIDTH), "output_norm.weight": (WIDTH,)}
    shapes["output.weight"] = (len(tokens), WIDTH)
    for number, layer in enumerate(layers):
        layer = {**layer, "attn_norm.weight": (WIDTH,)}
        shapes |= {f"blk.{number}.{name}": shape for name, shape in layer.items()}
    chance = np.random.default_rng(0)
    for name, shape in shapes.items():
        weights = chance.normal(0, shape[-1] ** -0.5, shape)
        if "norm" in name:
            weights = np.ones(shape)
        elif name.endswith("ssm_a"):
            weights = np.full(shape, -0.002)  # a long memory, so that a wrong state shows
        elif name == "output.weight":
            weights[:3] = 0  # it never ends a reply
        writer.add_tensor(name, weights.astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
