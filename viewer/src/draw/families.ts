// Operators are coloured by what they do. Names differ among formats, so they are told by their parts.

const FAMILIES: [family: string, names: RegExp][] = [
  ["control", /^(if|loop|scan|while|cond|foreach|switch|merge|enter|exit|next_?iteration|loop_?cond)/i],
  ["shape", /preprocessor$|^pack$|gather/i],
  [
    "linear",
    /conv(?!ert)|gemm|matmul|mmul|dense|fullyconn|linear$|xw_plus|dot$|einsum|attention|lstm|gru|rnn|embed/i,
  ],
  ["linear", /^outputlayer$/i],
  ["activation", /elu|activation|sigmoid|tanh|softmax|softplus|softsign|swish|silu|mish|^clip|^erf/i],
  ["norm", /norm|lrn|quantize|dropout/i],
  ["pool", /pool|reduce|subsampl|upsampl|resize|resample|argm(ax|in)|^(mean|sum|topk)$/i],
  [
    "shape",
    /shape|transpose|permute|swapax|flatten|squeeze|expand|concat|split|slice|scatter|pad|tile|cast|identity|stack|crop|copy|sizes/i,
  ],
];

export function familyOf(op: string): string {
  return FAMILIES.find(([, names]) => names.test(op))?.[0] ?? "arithmetic";
}
