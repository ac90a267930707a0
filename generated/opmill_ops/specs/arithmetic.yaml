add:
  doc: The sum of `x` and `y`.
  inputs: {x: numeric, y: numeric}
  forward: x + y
  grad:
    x: dout
    y: dout
  names: {nd4j: add, tensorflow: AddV2, onnx: Add}
  examples:
    - {x: [1, 2], y: 3, out: [4, 5]}

subtract:
  doc: "`x` less `y`."
  inputs: {x: numeric, y: numeric}
  forward: x - y
  grad:
    x: dout
    y: -dout
  names: {nd4j: subtract, tensorflow: Sub, onnx: Sub}
  examples:
    - {x: [1, 5], y: 3, out: [-2, 2]}

multiply:
  doc: The product of `x` and `y`.
  inputs: {x: numeric, y: numeric}
  forward: x * y
  grad:
    x: dout * y
    y: dout * x
  names: {nd4j: multiply, tensorflow: Mul, onnx: Mul}
  examples:
    - {x: [1, -2], y: 3, out: [3, -6]}

divide:
  doc: "`x` divided by `y`."
  inputs:
    x: numeric
    y: {dtype: numeric, sample: [0.25, 3]}
  forward: x / y
  grad:
    x: dout / y
    y: -dout * (out / y)
  names: {nd4j: divide, tensorflow: RealDiv, onnx: Div}
  examples:
    - {x: [1, -6], y: 4, out: [0.25, -1.5]}

squared_difference:
  doc: The square of `x - y`.
  inputs: {x: numeric, y: numeric}
  let:
    gap: x - y
  forward: gap * gap
  grad:
    x: dout * 2 * gap
    y: -dout * 2 * gap
  names: {nd4j: squaredsubtract, tensorflow: SquaredDifference}
  examples:
    - {x: [1, 6], y: 3, out: [4, 9]}

negative:
  doc: "`x` with the opposite sign."
  inputs: {x: numeric}
  forward: -x
  grad:
    x: -dout
  names: {nd4j: neg, tensorflow: Neg, onnx: Neg}
  examples:
    - {x: [1, -2], out: [-1, 2]}

identity:
  doc: A copy of `x`.
  inputs: {x: numeric}
  forward: x
  grad:
    x: dout
  names: {nd4j: identity, tensorflow: Identity, onnx: Identity}
  examples:
    - {x: [1, -2], out: [1, -2]}
