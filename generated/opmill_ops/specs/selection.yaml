# `weigh(share, dout)` keeps an infinite `dout` away from an input that was not chosen.

maximum:
  doc: The larger of `x` and `y`, or NaN if either is. A tie shares the gradient evenly.
  inputs: {x: numeric, y: numeric}
  let:
    share: where(x == y, 0.5, heaviside(x - y, 0))
  forward: maximum(x, y)
  grad:
    x: weigh(share, dout)
    y: weigh(1 - share, dout)
  names: {nd4j: maximum, tensorflow: Maximum, onnx: Max}
  examples:
    - {x: [1, 5], y: 3, out: [3, 5]}

minimum:
  doc: The smaller of `x` and `y`, or NaN if either is. A tie shares the gradient evenly.
  inputs: {x: numeric, y: numeric}
  let:
    share: where(x == y, 0.5, heaviside(y - x, 0))
  forward: minimum(x, y)
  grad:
    x: weigh(share, dout)
    y: weigh(1 - share, dout)
  names: {nd4j: minimum, tensorflow: Minimum, onnx: Min}
  examples:
    - {x: [1, 5], y: 3, out: [1, 3]}

clip:
  doc: "`x` held between `low` and `high`. At a bound the gradient goes to `x`."
  inputs:
    x: numeric
    low: {dtype: numeric, sample: [-1.5, 0]}
    high: {dtype: numeric, sample: [0, 1.5]}
  let:
    unchosen: where(isnan(out), out, 0)
  forward: clip(x, low, high)
  grad:
    x: where(low <= x <= high, dout, unchosen)
    low: where(x < low <= high, dout, unchosen)
    high: where(maximum(x, low) > high, dout, unchosen)
  names: {nd4j: clipbyvalue, tensorflow: ClipByValue, onnx: Clip}
  examples:
    - {x: [-3, 0.5, 3], low: -1, high: 2, out: [-1, 0.5, 2]}

where:
  doc: "`x` where `condition` holds, and `y` elsewhere."
  inputs: {condition: bool, x: numeric, y: numeric}
  forward: where(condition, x, y)
  grad:
    x: where(condition, dout, 0)
    y: where(condition, 0, dout)
  names: {nd4j: select, tensorflow: SelectV2, onnx: Where}
  examples:
    - {condition: [true, false], x: [1, 2], y: 7, out: [1, 7]}

abs:
  doc: The absolute value. Its gradient at 0 is 0.
  inputs: {x: numeric}
  forward: abs(x)
  grad:
    x: weigh(sign(x), dout)
  names: {nd4j: abs, tensorflow: Abs, onnx: Abs}
  examples:
    - {x: [-2, 0, 3], out: [2, 0, 3]}

sign:
  doc: -1, 0 or 1, as `x` is negative, zero or positive.
  inputs: {x: numeric}
  forward: sign(x)
  grad:
    x: 0
  names: {nd4j: sign, tensorflow: Sign, onnx: Sign}
  examples:
    - {x: [-2, 0, 3], out: [-1, 0, 1]}
