log_softmax:
  doc: The logarithm of the softmax, accurate in both tails.
  inputs:
    x: float
  axis: -1
  let:
    top: max(x)
    # An infinite top is 0 away from itself.
    shifted: where(x == where(isinf(top), top, inf), 0, x - top)
    odds: exp(shifted)
    ties: sum(x == top)
    # The odds of all but one top element. Adding that one's 1 would round a small sum away.
    others: sum(where(x == top, 0, odds)) + (ties - 1)
    log_total: where(top == -inf, inf, log1p(others))
    scale: where(top == -inf, 0, 1 / (1 + others))
    # The top if it has no tie, else NaN. Its gradient is arranged so that nothing cancels.
    alone: where(ties == 1 and top > -inf, top, inf - inf)
  forward: shifted - log_total
  grad:
    x: >
      where(x == alone, (dout * others - sum(where(x == top, 0, dout))) * scale,
            dout - sum(dout) * scale * odds)
  names: {nd4j: log_softmax, tensorflow: LogSoftmax, onnx: LogSoftmax}
  examples:
    - {x: [3, 3], out: [-0.6931471805599453, -0.6931471805599453]}

old_log_softmax:
  doc: "`log_softmax` of a matrix."
  inputs:
    x: {dtype: float, rank: 2}
  axis: -1
  forward: log_softmax(x)
  names: {nd4j: old_logsoftmax}
  examples:
    - {x: [[3, 3]], out: [[-0.6931471805599453, -0.6931471805599453]]}
