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
    predictions: dout * (rate - labels)
    labels: -dout * predictions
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
    log_count: log(labels)
    # With this, the large terms of a good prediction never have to cancel.
    log_ratio: predictions - log_count
    deviance: where(log_ratio == inf, inf, labels * (expm1(log_ratio) - log_ratio))
  forward: where(labels > 1, deviance + (log(2 * pi) + log_count) / 2, log_poisson(labels, predictions))
  grad:
    predictions: dout * (exp(predictions) - labels)
    labels: dout * where(labels > 1, 0.5 / labels - log_ratio, -predictions)
  names: {nd4j: log_poisson_loss}
  examples:
    - {labels: [0, 2], predictions: [0, 0], reduction: none, out: [1, 1.6518064846045360]}
