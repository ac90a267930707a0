softmax:
  doc: The exponentials of a row, scaled to sum to 1. A row that is all -inf gives zeros.
  inputs:
    x: float
  axis: -1
  let:
    odds: exp(_shifted(x))
    scale: _scale(x)
  forward: odds * scale
  grad:
    x: _unexplained(x, weigh(odds, dout)) * scale
  names: {nd4j: softmax, tensorflow: Softmax, onnx: Softmax}
  examples:
    - {x: [3, 3], out: [0.5, 0.5]}

log_softmax:
  doc: The logarithm of the softmax, accurate in both tails.
  inputs:
    x: float
  axis: -1
  let:
    shifted: _shifted(x)
    log_total: log1p(_other_odds(x))
  forward: shifted - log_total
  grad:
    x: _held_unexplained(x, dout)
  names: {nd4j: log_softmax, tensorflow: LogSoftmax, onnx: LogSoftmax}
  examples:
    - {x: [3, 3], out: [-0.6931471805599453, -0.6931471805599453]}

old_log_softmax:
  doc: "`log_softmax` of a matrix."
  inputs:
    x: {dtype: float, rank: 2}
  axis: -1
  forward: log_softmax(x)
  grad:
    x: _held_unexplained(x, dout)
  names: {nd4j: old_logsoftmax}
  examples:
    - {x: [[3, 3]], out: [[-0.6931471805599453, -0.6931471805599453]]}

logsumexp:
  doc: The logarithm of the sum of the exponentials.
  inputs:
    x: numeric
  axis: all
  forward: max(x) + log1p(_other_odds(x))
  grad:
    x: dout * softmax(x)
  names: {nd4j: reduce_logsumexp, onnx: ReduceLogSumExp}
  examples:
    - {x: [0, 0], out: 0.6931471805599453}

# Hessians come from differentiating these helpers, so each has the right slope even at a tie.

_shifted:
  doc: x less its maximum. Elements at +inf tie for the top, and those at -inf never reach it.
  inputs: {x: float}
  axis: -1
  let:
    top: where(max(x) == -inf, 0, max(x))
  forward: where(rare(max(x) == inf) and x == inf, 0, x - top)

_scale:
  doc: The factor from odds to probabilities.
  inputs: {x: float}
  axis: -1
  let:
    total: sum(exp(_shifted(x)))
  forward: where(total == 0, 0, 1 / total)

_other_odds:
  doc: The odds of all but one top element. Adding that one's 1 would round a small sum away.
  inputs: {x: float}
  axis: -1
  let:
    shifted: _shifted(x)
    odds: exp(shifted)
    total: sum(odds)
  forward: where(total < 1.5, sum(where(shifted < 0, odds, 0)), total - 1)

_leads:
  doc: Whether an element's probability is near enough to 1 that taking it from 1 would cancel.
  inputs: {x: float}
  axis: -1
  forward: exp(_shifted(x)) > 2 * _other_odds(x)

_unexplained:
  doc: y - sum(y) * softmax(x), with no cancellation at a confident element.
  inputs: {x: float, y: float}
  axis: -1
  let:
    shifted: _shifted(x)
    mass_per_odds: sum(y) * _scale(x)
    at_leader: mass_per_odds * _other_odds(x) - sum(where(shifted < 0, y, 0))
  forward: where(_leads(x), at_leader, y - mass_per_odds * exp(shifted))

_held_unexplained:
  doc: >
    The same, with a slope that skips the maximum, as the scale of the odds drops out. Beside other
    odds, as in the gradient of `softmax`, the two kinds of slope would cancel less exactly.
  inputs: {x: float, y: float}
  axis: -1
  let:
    shifted: _shifted(x)
    odds: _held_odds(x, shifted)
    mass_per_odds: sum(y) * where(sum(odds) == 0, 0, 1 / sum(odds))
    at_leader: mass_per_odds * sum(where(shifted < 0, odds, 0)) - sum(where(shifted < 0, y, 0))
  forward: where(_leads(x), at_leader, y - mass_per_odds * odds)

_held_odds:
  inputs: {x: float, shifted: float}
  forward: exp(shifted)
  grad: {x: dout * out, shifted: null}

_curvature:
  doc: p * (1 - p) for p = softmax(x), with no cancellation at a confident element.
  inputs: {x: float}
  axis: -1
  let:
    chance: softmax(x)
  forward: chance * where(_leads(x), _other_odds(x) * _scale(x), 1 - chance)
