"""The search's ablations: each value of `Solution.without` and its solution name suffix."""

ABLATION_SUFFIXES = {
    "magnetic": "-no-magnetic",
    "walls": "-no-walls",
    "corners": "-no-corners",
    "survey's paths": "-no-paths",
    "likeness": "-no-likeness",
    "other floors": "-own-floor",
    "body shadow": "-no-shadow",
}
