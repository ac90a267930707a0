log_poisson:
  doc: The Poisson negative log-likelihood, less its constant. `predictions` is the log of the rate.
  loss: true
  inputs:
    labels: {dtype: numeric, sample: [0, 5]}
    predictions: float
  let:
    rate: exp(predictions)
  forward: where(predictions == inf, rate + 0 * labels, rate - weigh(labels, predictions))
  grad:
    predictions: dout * where(abs(predictions) < 0.5, _surplus(labels, predictions), rate - labels)
    labels: -dout * predictions
  hess:
    predictions: rate
  names: {nd4j: log_poisson_loss}
  examples:
    - {labels: [2], predictions: [0], out: 1}

log_poisson_full:
  doc: "`log_poisson` plus Stirling's approximation of log(labels!), where labels exceed 1."
  loss: true
  inputs:
    labels: {dtype: numeric, sample: [0, 5]}
    predictions: float
  let:
    log_count: log(maximum(labels, 1))
    # With this, the large terms of a good prediction never have to cancel.
    log_ratio: predictions - log_count
    deviance: where(log_ratio == inf, inf, labels * (expm1(log_ratio) - log_ratio))
    least: (log(2 * pi) + log_count) / 2
  forward: where(labels > 1, deviance + least, log_poisson(labels, predictions))
  grad:
    predictions: >
      dout * where(abs(predictions) < 0.5, _surplus(labels, predictions), exp(predictions) - labels)
    labels: dout * where(labels <= 1, -predictions, 0.5 / labels - log_ratio)
  hess:
    predictions: exp(predictions)
  names: {nd4j: log_poisson_loss}
  examples:
    - {labels: [0, 2], predictions: [0, 0], reduction: none, out: [1, 1.6518064846045360]}

gamma_loss:
  doc: The gamma negative log-likelihood at unit shape. `predictions` is the log of the mean.
  loss: true
  inputs:
    labels: {dtype: numeric, sample: [0.1, 5]}
    predictions: float
  let:
    # In two halves, since a large label can make up for an exponential that would underflow.
    half: exp(-predictions / 2)
    ratio: where(labels == 0 and half == inf, 0, labels * half * half)
  forward: where(isinf(ratio), ratio, predictions + ratio)
  grad:
    predictions: >
      dout * where(abs(predictions) < 0.5, half * half * _surplus(labels, predictions), 1 - ratio)
    labels: dout * half * half
  hess:
    predictions: ratio
  examples:
    - {labels: [3, 0], predictions: [0, 2], reduction: none, out: [3, 2]}

tweedie_loss:
  doc: >
    The Tweedie negative log-likelihood less its constant, for amounts that are often exactly 0.
    `predictions` is the log of the mean, and the variance grows as the mean to the `power`.
  loss: true
  inputs:
    labels: {dtype: numeric, sample: [0, 5]}
    predictions: float
  attrs:
    power: {default: 1.5, check: 1 < power < 2}
  let:
    rising: exp((2 - power) * predictions)
    decay: exp((1 - power) * predictions)
    falling: weigh(labels, decay)
  forward: rising * (1 / (2 - power)) + falling * (1 / (power - 1))
  grad:
    predictions: >
      dout * where(abs(predictions) < 0.5, decay * _surplus(labels, predictions), rising - falling)
    labels: dout * decay / (power - 1)
  hess:
    predictions: (2 - power) * rising + (power - 1) * falling
  examples:
    - {labels: [3, 0], predictions: [0, 0], reduction: none, out: [8, 2]}

_surplus:
  doc: "`exp(predictions) - labels` near a prediction of 0, where a label of 1 would cancel it."
  inputs: {labels: float, predictions: float}
  forward: expm1(clip(predictions, -0.5, 0.5)) + (1 - labels)
