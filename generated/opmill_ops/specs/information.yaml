entropy:
  doc: The sum of -x log x, where 0 log 0 is 0. It does not normalise x.
  inputs:
    x: {dtype: numeric, sample: [0.05, 1]}
  axis: all
  forward: sum(x * -log(where(x == 0, 1, x)))
  grad:
    x: dout * (-1 - log(x))
  names: {nd4j: entropy}
  examples:
    - {x: [0.5, 0.5, 0], out: 0.6931471805599453}

kl_divergence:
  doc: The Kullback-Leibler divergence of softmax(logits) from the probabilities in `labels`.
  loss: true
  inputs:
    labels: {dtype: numeric, sample: [0.05, 1]}
    logits: float
  axis: -1
  let:
    mass: sum(labels)
    log_chance: log_softmax(logits)
  forward: mass * log1p(_other_odds(logits)) + sum(weigh(labels, log(labels) - _shifted(logits)))
  grad:
    logits: -dout * _unexplained(logits, labels)
    # Any label above 0 on an impossible class makes the loss infinite.
    labels: dout * where(labels == 0 and log_chance == -inf, inf, log(labels) + 1 - log_chance)
  hess:
    logits: mass * _curvature(logits)
  examples:
    - {labels: [[1, 0], [0.5, 0.5]], logits: [[3, 3], [3, 3]], out: 0.34657359027997264}
