# Edge cases. The tests run all of them, and `python -m tools.edge_table` compares libraries.
#
# An input is nested lists, or {fill, shape}. `dout` is the upstream gradient, by default ones.
# `convention`: the answer is opmill's own rule, so other libraries are not judged by it.
# `wrong`: opmill is known to miss it.

- op: norm2
  title: squares overflow
  dtype: float32
  inputs: {x: [5.0e+19, 1.2e+20]}
  out: 1.3000000422920815e+20
  grads: {x: [0.3846153798109644, 0.9230769250787648]}

- op: norm2
  title: squares underflow
  dtype: float64
  inputs: {x: [8.0e-180, 1.5e-179]}
  out: 1.7e-179
  grads: {x: [0.47058823529411764, 0.8823529411764706]}

- op: norm2
  title: a zero row
  convention: true
  dtype: float64
  inputs: {x: [[0, 0], [6, 8]]}
  options: {axis: 1}
  out: [0, 10]
  grads: {x: [[0, 0], [0.6, 0.8]]}

- op: norm2
  title: no axes
  convention: true
  dtype: float64
  inputs: {x: [-2, 3]}
  options: {axis: []}
  out: [2, 3]

- op: norm2
  title: 9 million elements
  dtype: float32
  inputs: {x: {fill: 0.1, shape: [9000000]}}
  out: 300.00000447034836

- op: norm2
  title: squares overflow
  dtype: float16
  inputs: {x: [600, 800]}
  out: 1000

- op: norm_max
  title: a tie
  convention: true
  dtype: float64
  inputs: {x: [7, -7, 2]}
  out: 7
  grads: {x: [0.5, -0.5, 0]}

- op: norm_max
  title: a NaN among 42 elements
  dtype: float32
  inputs: {x: [1, .nan, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2,
    2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2]}
  out: .nan

- op: l2_loss
  title: an upstream gradient
  dtype: float64
  inputs: {x: [1, -2]}
  out: 2.5
  dout: 0.01
  grads: {x: [0.01, -0.02]}

- op: log_softmax
  title: a confident row
  dtype: float32
  inputs: {x: [20, 0]}
  out: [-2.061153620314381e-09, -20.000000002061153]

- op: log_softmax
  title: a row that is all -inf
  convention: true
  dtype: float64
  inputs: {x: [[0, 0, -.inf], [-.inf, -.inf, -.inf]]}
  out: [[-0.6931471805599453, -0.6931471805599453, -.inf], [-.inf, -.inf, -.inf]]
  dout: [[1, 0, 0], [0, 0, 0]]
  grads: {x: [[0.5, -0.5, 0], [0, 0, 0]]}

- op: log_softmax
  title: empty rows
  convention: true
  dtype: float64
  inputs: {x: [[], []]}
  out: [[], []]

- op: old_log_softmax
  title: a vector
  convention: true
  dtype: float64
  inputs: {x: [1, 2]}
  raises: ValueError

- op: sparse_softmax_cross_entropy
  title: a confident row
  dtype: float32
  inputs: {logits: [19, 0], labels: 0}
  out: 5.602796421841603e-09
  grads: {logits: [-5.60279640614594e-09, 5.60279640614594e-09]}

- op: sparse_softmax_cross_entropy
  title: a label out of range
  convention: true
  dtype: float64
  inputs: {logits: [[1, 2, 4]], labels: [3]}
  raises: ValueError

- op: sparse_softmax_cross_entropy
  title: a masked NaN
  convention: true
  dtype: float64
  inputs: {logits: [[0, 0], [.nan, 0]], labels: [0, -100], weights: [1, 0]}
  options: {reduction: mean_by_weight}
  out: 0.6931471805599453
  grads: {logits: [[-0.5, 0.5], [0, 0]]}

- op: softmax_cross_entropy
  title: label 0 on a logit of -inf
  dtype: float64
  inputs: {labels: [[0, 1, 0]], logits: [[3, 3, -.inf]]}
  out: 0.6931471805599453
  grads: {logits: [[0.5, -0.5, 0]]}

- op: softmax_cross_entropy
  title: smoothing at rank 3
  convention: true
  dtype: float64
  inputs: {labels: [[[1, 0], [0, 1], [1, 0]]], logits: [[[0, 0], [0, 0], [0, 0]]]}
  options: {label_smoothing: 0.3}
  out: 0.6931471805599453

- op: softmax_cross_entropy
  title: negative smoothing
  convention: true
  dtype: float64
  inputs: {labels: [[1, 0]], logits: [[1, 2]]}
  options: {label_smoothing: -0.5}
  raises: ValueError

- op: mean_squared_error
  title: a masked NaN
  convention: true
  dtype: float64
  inputs: {labels: [4, .nan], predictions: [1, 5], weights: [1, 0]}
  out: 9
  grads: {predictions: [-6, 0]}

- op: absolute_difference
  title: all weights 0
  convention: true
  dtype: float64
  inputs: {labels: [1, 2], predictions: [3, 5], weights: [0, 0]}
  options: {reduction: mean_by_weight}
  out: 0
  grads: {predictions: [0, 0], weights: [0, 0]}

- op: mean_squared_error
  title: a column against a vector
  convention: true
  dtype: float64
  inputs: {labels: [1, 2, 4], predictions: [[1], [2], [4]]}
  raises: ValueError

- op: mean_squared_error
  title: weights that fit either axis
  convention: true
  dtype: float64
  inputs: {labels: [[1, 2], [3, 4]], predictions: [[0, 0], [0, 0]], weights: [1, 2]}
  raises: ValueError

- op: hinge_loss
  title: labels of -1
  convention: true
  dtype: float64
  inputs: {labels: [-1, 1], predictions: [0.5, 0.5]}
  raises: ValueError

- op: sigmoid_cross_entropy
  title: infinite logits
  dtype: float64
  inputs: {labels: [0, 1, 1], logits: [-.inf, .inf, -.inf]}
  options: {reduction: none}
  out: [0, 0, .inf]
  grads: {logits: [0, 0, -1]}

- op: sigmoid_cross_entropy
  title: confident logits
  dtype: float32
  inputs: {labels: [0, 1], logits: [-17, 19]}
  out: 2.350108637636954e-08
  grads: {logits: [2.0699687736971653e-08, -2.80139820307297e-09]}

- op: sigmoid_cross_entropy
  title: a logit of 0
  dtype: float64
  inputs: {labels: [0], logits: [0]}
  out: 0.6931471805599453
  grads: {logits: [0.5]}

- op: log_poisson_full
  title: counts of 0 and 1
  dtype: float64
  inputs: {labels: [0, 1, 6], predictions: [0.5, 0.25, 1]}
  out: 1.9888011996779817
  grads: {predictions: [0.5495737569000427, 0.09467513889591382, -1.0939060571803183]}

- op: mean_pairwise_squared_error
  title: a large offset
  dtype: float32
  inputs: {labels: [[0, 0, 0]], predictions: [[8000, 8001, 8003]]}
  out: 4.666666666666667

- op: mean
  title: '17.5 million rows, down a column'
  dtype: float32
  inputs: {x: {fill: 1, shape: [17500000, 2]}}
  options: {axis: 0}
  out: [1, 1]

- op: mean
  title: the sum overflows
  dtype: float32
  inputs: {x: [2.5e+38, 3.0e+38]}
  out: 2.7500000388436255e+38

- op: sum
  title: '6,000 ones, down a column'
  dtype: float16
  inputs: {x: {fill: 1, shape: [6000, 2]}}
  options: {axis: 0}
  out: [6000, 6000]

- op: var
  title: a large offset
  dtype: float64
  inputs: {x: [1000000000.0, 1000000001.0, 1000000002.0, 1000000005.0]}
  out: 3.5
  grads: {x: [-1.0, -0.5, 0.0, 1.5]}

- op: std
  title: a constant row
  convention: true
  dtype: float64
  inputs: {x: [7, 7, 7]}
  out: 0
  grads: {x: [0, 0, 0]}

- op: norm_p
  title: powers overflow
  dtype: float32
  inputs: {x: [11, 14]}
  options: {p: 40}
  out: 14.000022627696017

- op: layer_norm
  title: a large offset
  dtype: float32
  inputs: {x: [20000, 20001, 20002, 20005]}
  out: [-1.0690434404458735, -0.5345217202229368, 0.0, 1.6035651606688102]

- op: max
  title: a tie
  convention: true
  dtype: float64
  inputs: {x: [3, 3, 1]}
  out: 3
  grads: {x: [0.5, 0.5, 0]}

- op: max
  title: an empty row
  convention: true
  dtype: float64
  inputs: {x: []}
  raises: ValueError

- op: prod
  title: a zero factor
  dtype: float64
  inputs: {x: [2, 0, 5]}
  out: 0
  grads: {x: [0, 10, 0]}

- op: logsumexp
  title: a tiny result
  dtype: float64
  inputs: {x: [0, -44]}
  out: 7.781132241133797e-20

- op: logsumexp
  title: a row that is all -inf
  convention: true
  dtype: float64
  inputs: {x: [-.inf, -.inf]}
  out: -.inf
  grads: {x: [0, 0]}

- op: softmax
  title: infinite rows
  convention: true
  dtype: float64
  inputs: {x: [[-.inf, -.inf], [1, .inf]]}
  out: [[0, 0], [0, 1]]

- op: relu
  title: NaN and -inf
  dtype: float32
  inputs: {x: [0, .nan, -.inf]}
  out: [0, .nan, 0]

- op: abs
  title: the kink
  convention: true
  dtype: float64
  inputs: {x: [0, -2]}
  out: [0, 2]
  grads: {x: [0, -1]}

- op: sigmoid
  title: both tails
  dtype: float32
  inputs: {x: [21, -21]}
  out: [0.999999999241744, 7.582560422162384e-10]
  grads: {x: [7.582560416412863e-10, 7.582560416412863e-10]}

- op: tanh
  title: the tail
  dtype: float32
  inputs: {x: [11, 1.0e-05]}
  out: [0.9999999994421064, 9.999999747045419e-06]
  grads: {x: [1.1157872365250794e-09, 0.9999999999]}

- op: softplus
  title: both tails
  dtype: float64
  inputs: {x: [-48, 22, 750]}
  out: [1.4251640827409352e-21, 22.00000000027895, 750.0]
  grads: {x: [1.4251640827409352e-21, 0.9999999997210532, 1.0]}

- op: gelu
  title: the left tail
  dtype: float32
  inputs: {x: [-6.5]}
  out: [-2.6104003795084267e-10]
  grads: {x: [-1.6950517937572625e-09]}

- op: gelu
  title: infinities
  dtype: float32
  inputs: {x: [-.inf, .inf]}
  out: [0, .inf]

- op: log_ndtr
  title: both tails
  dtype: float64
  inputs: {x: [-40, 6]}
  out: [-804.6084420137538, -9.865876455243758e-10]
  grads: {x: [40.02496884720726, 6.075882855817676e-09]}

- op: sqrt
  title: an upstream 0 at the pole
  convention: true
  dtype: float64
  inputs: {x: [0, 4]}
  dout: [0, 1]
  grads: {x: [0, 0.25]}

- op: xlogy
  title: 0 log 0
  dtype: float64
  inputs: {x: [0], y: [0]}
  out: [0]

- op: cosine_similarity
  title: squares overflow
  dtype: float32
  inputs: {x: [5.0e+20, 1.2e+21], y: [1.2e+21, 5.0e+20]}
  out: 0.7100591715976331

- op: normalize
  title: a zero row
  convention: true
  dtype: float64
  inputs: {x: [[0, 0], [6, 8]]}
  out: [[0, 0], [0.6, 0.8]]

- op: log_cosh_loss
  title: cosh overflows
  dtype: float32
  inputs: {labels: [0], predictions: [200]}
  out: 199.30685281944005
  grads: {predictions: [1.0]}

- op: prod
  title: a partial product overflows
  dtype: float32
  inputs: {x: [1.0e+30, 1.0e+30, 1.0e-30, 1.0e-30]}
  out: 1.0000000364370865

- op: softmax
  title: a confident row
  dtype: float32
  inputs: {x: [20, 0]}
  dout: [1, 0]
  grads: {x: [2.061153613941849e-09, -2.061153613941849e-09]}

- op: std
  title: '0.1, repeated'
  dtype: float32
  inputs: {x: {fill: 0.1, shape: [1001]}}
  out: 0

- op: prod
  title: partial products past 1e4932
  dtype: float64
  wrong: true
  inputs: {x: [1.0e+300, 1.0e+300, 1.0e+300, 1.0e+300, 1.0e+300, 1.0e+300, 1.0e+300, 1.0e+300,
    1.0e+300, 1.0e+300, 1.0e+300, 1.0e+300, 1.0e+300, 1.0e+300, 1.0e+300, 1.0e+300, 1.0e+300,
    1.0e-300, 1.0e-300, 1.0e-300, 1.0e-300, 1.0e-300, 1.0e-300, 1.0e-300, 1.0e-300, 1.0e-300,
    1.0e-300, 1.0e-300, 1.0e-300, 1.0e-300, 1.0e-300, 1.0e-300, 1.0e-300, 1.0e-300]}
  out: 1.0000000000000013

- op: logsumexp
  title: 'an underflow, then an upstream gradient of 1e30'
  dtype: float32
  wrong: true
  inputs: {x: [0, -110]}
  dout: 1.0e+30
  grads: {x: [1.0000000150474662e+30, 1.6889119056383768e-18]}

- op: normalize
  title: a gradient far below its neighbour
  dtype: float32
  wrong: true
  inputs: {x: [1, 1.0e-05]}
  dout: [1, 0]
  grads: {x: [9.99999949325751e-11, -9.999999745878751e-06]}
