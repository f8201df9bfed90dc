"""One small language model, with its cache in each of the forms that exporters write."""

import json

import numpy as np
import onnx
from onnx import numpy_helper

VOCABULARY, HEADS, GROUPS, DEPTH, LAYERS, CONTEXT = 50, 4, 2, 16, 2, 400
WIDTH = HEADS * DEPTH
SHORT_CONTEXT = 280
FORMS = ["concat", "group_query", "attention", "merged"]
CACHES = [f"{layer}.{kind}" for layer in range(LAYERS) for kind in ("key", "value")]


def constants():
    random = np.random.default_rng(0)
    angles = np.outer(np.arange(CONTEXT), 100.0 ** (-np.arange(0, DEPTH, 2) / DEPTH))
    floats = {
        "table": random.normal(size=(VOCABULARY, WIDTH)),
        "head": random.normal(size=(WIDTH, VOCABULARY)),
    }
    for layer in range(LAYERS):
        for name, columns in {"q": WIDTH, "k": GROUPS * DEPTH, "v": GROUPS * DEPTH, "o": WIDTH}.items():
            floats[f"w{name}{layer}"] = random.normal(size=(WIDTH, columns)) / WIDTH**0.5
    floats |= {
        "cos": np.cos(angles),
        "sin": np.sin(angles),
        "scale": DEPTH**-0.5,
        "shown": 0,
        "hidden": -1e38,
    }
    integers = {"zero": 0, "one": 1, "a0": [0], "a1": [1], "a2": [2], "a3": [3], "half": [DEPTH // 2]}
    integers |= {"depth": [DEPTH], "by_heads": [0, 0, -1, DEPTH], "joined": [0, 0, WIDTH], "a12": [1, 2]}
    integers |= {"repeats": [1, 1, HEADS // GROUPS, 1, 1], "heads": [HEADS]}
    integers |= {"two": 2, "short_context": SHORT_CONTEXT}
    arrays = {name: np.asarray(value, np.float32) for name, value in floats.items()}
    return arrays | {name: np.asarray(value, np.int64) for name, value in integers.items()}


def with_heads(x):
    return f"{x}_r = Reshape({x}, by_heads) {x}_h = Transpose<perm=[0,2,1,3]>({x}_r)"


def rotated_by_hand(x):
    return f"""
        {x}_a = Slice({x}_h, a0, half, a3) {x}_b = Slice({x}_h, half, depth, a3) {x}_n = Neg({x}_b)
        {x}_t = Concat<axis=-1>({x}_n, {x}_a) {x}_c = Mul({x}_h, cos_now) {x}_s = Mul({x}_t, sin_now)
        {x}_rot = Add({x}_c, {x}_s)"""


def repeated(x, cache):
    return f"""
        {x}_u = Unsqueeze({cache}, a2) {x}_e = Expand({x}_u, repeats)
        {x}_n0 = Shape<end=1>({cache}) {x}_n2 = Shape<start=2>({cache})
        {x}_shape = Concat<axis=0>({x}_n0, heads, {x}_n2) {x}_all = Reshape({x}_e, {x}_shape)"""


def spelt_out_attention(i, past, present):
    """As PyTorch exports Hugging Face's models. A merged decoder's first branch has no past."""
    keys, values = present
    joins = f"{keys} = Concat<axis=2>({past[0]}, k{i}_rot) {values} = Concat<axis=2>({past[1]}, v{i}_h)"
    return f"""
        {with_heads(f"q{i}")} {with_heads(f"k{i}")} {with_heads(f"v{i}")}
        {rotated_by_hand(f"q{i}")} {rotated_by_hand(f"k{i}")}
        {joins if past[0] else f"{keys} = Identity(k{i}_rot) {values} = Identity(v{i}_h)"}
        {repeated(f"k{i}", keys)} {repeated(f"v{i}", values)}
        kt{i} = Transpose<perm=[0,1,3,2]>(k{i}_all) dots{i} = MatMul(q{i}_rot, kt{i})
        scaled{i} = Mul(dots{i}, scale) scores{i} = Add(scaled{i}, bias) p{i} = Softmax(scores{i})
        y{i} = MatMul(p{i}, v{i}_all) yt{i} = Transpose<perm=[0,2,1,3]>(y{i})
        mixed{i} = Reshape(yt{i}, joined)"""


def group_query_attention(i, past, present):
    return f"""
        mixed{i}, {present[0]}, {present[1]} = com.microsoft.GroupQueryAttention
            <num_heads={HEADS}, kv_num_heads={GROUPS}, do_rotary=1>
            (q{i}, k{i}, v{i}, {past[0]}, {past[1]}, last, total32, cos, sin)"""


def standard_attention(i, past, present):
    return f"""
        qr{i} = RotaryEmbedding<num_heads={HEADS}>(q{i}, cos, sin, position_ids)
        kr{i} = RotaryEmbedding<num_heads={GROUPS}>(k{i}, cos, sin, position_ids)
        mixed{i}, {present[0]}, {present[1]} = Attention<q_num_heads={HEADS}, kv_num_heads={GROUPS}>
            (qr{i}, kr{i}, v{i}, bias, {past[0]}, {past[1]})"""


MASK = """
    size = Shape(attention_mask) total = Gather(size, one) places = Range(zero, total, one)
    now = Unsqueeze(position_ids, a2) earlier = LessOrEqual(places, now) seen = Unsqueeze(earlier, a1)
    bias = Where(seen, shown, hidden)"""
ANGLES = """
    cos_half = Gather(cos, position_ids) cos_all = Concat<axis=-1>(cos_half, cos_half)
    sin_half = Gather(sin, position_ids) sin_all = Concat<axis=-1>(sin_half, sin_half)
    cos_now = Unsqueeze(cos_all, a1) sin_now = Unsqueeze(sin_all, a1)"""
LONG_ANGLES = """
    is_long = Greater(total, short_context) halved = Div(position_ids, two)
    angle_ids = Where(is_long, halved, position_ids)""" + ANGLES.replace("position_ids", "angle_ids")
LENGTHS = """
    size = Shape(attention_mask) total = Gather(size, one) total32 = Cast<to=6>(total)
    count = ReduceSum<keepdims=0>(attention_mask, a1) last64 = Sub(count, one) last = Cast<to=6>(last64)"""


def layers(attention, suffix="", has_past=True):
    text = "x0 = Gather(table, input_ids)"
    for i in range(LAYERS):
        past = [f'"past_key_values.{i}.{kind}"' if has_past else None for kind in ("key", "value")]
        present = [f'"present.{i}.{kind}{suffix}"' for kind in ("key", "value")]
        text += f"""
            q{i} = MatMul(x{i}, wq{i}) k{i} = MatMul(x{i}, wk{i}) v{i} = MatMul(x{i}, wv{i})
            {attention(i, past, present)}
            out{i} = MatMul(mixed{i}, wo{i}) x{i + 1} = Add(x{i}, out{i})"""
    return f"{text} logits{suffix} = MatMul(x{LAYERS}, head)"


def results(suffix=""):
    caches = [f'float[B,{GROUPS},?,{DEPTH}] "present.{name}{suffix}"' for name in CACHES]
    return ", ".join([f"float[B,T,{VOCABULARY}] logits{suffix}", *caches])


def branch(name, has_past):
    nodes = layers(spelt_out_attention, name, has_past)
    return f"{name} () => ({results(name)}) {{ {MASK} {ANGLES} {nodes} }}"


def parse(inputs, outputs, nodes, arrays):
    header = '<ir_version: 10, opset_import: ["": 24, "com.microsoft": 1]>'
    model = onnx.parser.parse_model(f"{header} decoder ({', '.join(inputs)}) => ({outputs}) {{ {nodes} }}")
    used = [numpy_helper.from_array(array, name) for name, array in arrays.items() if name in nodes]
    model.graph.initializer.extend(used)
    return model.SerializeToString()


def decoder(form):
    inputs = ["int64[B,T] input_ids", "int64[B,S] attention_mask"]
    inputs += [] if form == "group_query" else ["int64[B,T] position_ids"]
    inputs += [f'float[B,{GROUPS},P,{DEPTH}] "past_key_values.{name}"' for name in CACHES]
    inputs += ["bool[1] use_cache_branch"] if form == "merged" else []
    names = ", ".join(["logits", *(f'"present.{name}"' for name in CACHES)])
    branches = f"then_branch={branch('_later', True)}, else_branch={branch('_first', False)}"
    nodes = {
        "concat": f"{MASK} {ANGLES} {layers(spelt_out_attention)}",
        "long_rope": f"{MASK} {LONG_ANGLES} {layers(spelt_out_attention)}",
        "group_query": f"{LENGTHS} {layers(group_query_attention)}",
        "attention": f"{MASK} {layers(standard_attention)}",
        "merged": f"{names} = If<{branches}>(use_cache_branch)",
    }
    return parse(inputs, results(), nodes[form], constants())


def static_cache(mode="linear"):
    """Writes each step's keys into a cache of 12 at `start`, and looks up `index` afterwards."""
    inputs = ["float[B,2,T,4] keys", "int64[B] start", "int64[1] index", "float[B,2,12,4] cache"]
    nodes = f"""
        cache_out = TensorScatter<mode="{mode}">(cache, keys, start)
        y = Attention(keys, cache_out, cache_out)
        picked = Gather(y, index)"""
    return parse(inputs, "float[1,2,T,4] picked, float[B,2,12,4] cache_out", nodes, {})


def step_inputs(form, tokens, past):
    """For tokens [B, T] that follow `past` others."""
    tokens = np.atleast_2d(tokens)
    total = past + tokens.shape[1]
    inputs = {"input_ids": tokens, "attention_mask": np.ones((len(tokens), total), np.int64)}
    if form != "group_query":
        inputs["position_ids"] = np.broadcast_to(np.arange(past, total), tokens.shape).copy()
    return inputs


def without_past(form, tokens):
    """All the model's inputs, to run a whole text at once."""
    inputs = step_inputs(form, tokens, 0)
    empty = np.zeros((len(inputs["input_ids"]), GROUPS, 0, DEPTH), np.float32)
    inputs |= {f"past_key_values.{name}": empty for name in CACHES}
    return inputs | ({"use_cache_branch": np.array([False])} if form == "merged" else {})


def write_folder(folder, form, **settings):
    """As GenAI's builder leaves it for the form that is GenAI's, and as Optimum does for the others."""
    (folder / "model.onnx").write_bytes(decoder(form))
    stop = {"eos_token_id": settings.pop("eos_token_id", None)}
    if form == "group_query":
        model = {"context_length": CONTEXT, "decoder": {"filename": "model.onnx"}} | stop
        files = {"genai_config.json": {"model": model, "search": settings}}
    else:
        files = {
            "config.json": {"max_position_embeddings": CONTEXT},
            "generation_config.json": settings | stop,
        }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return folder
