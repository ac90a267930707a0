pinball_loss:
  doc: The absolute error, tilted so that its best prediction is the labels' `quantile`.
  loss: true
  inputs:
    labels: numeric
    predictions: float
  attrs:
    quantile: {default: 0.5, check: 0 <= quantile <= 1}
  let:
    error: predictions - labels
    slope: where(error <= 0, -quantile, (1 - quantile) * sign(error))
  forward: abs(weigh(slope, error))
  grad:
    predictions: dout * slope
    labels: -dout * slope
  examples:
    - {labels: [4, 0], predictions: [0, 4], quantile: 0.75, reduction: none, out: [3, 1]}

expectile_loss:
  doc: The squared error, tilted so that its best prediction is the labels' `expectile`.
  loss: true
  inputs:
    labels: numeric
    predictions: float
  attrs:
    expectile: {default: 0.5, check: 0 < expectile < 1}
  let:
    error: predictions - labels
    tilted: where(error <= 0, expectile, 1 - expectile) * error
  forward: tilted * error
  grad:
    predictions: dout * 2 * tilted
    labels: -dout * 2 * tilted
  examples:
    - {labels: [4, 0], predictions: [0, 4], expectile: 0.75, reduction: none, out: [12, 4]}

gaussian_nll:
  doc: The normal negative log-likelihood less its constant. `predictions` is the mean.
  loss: true
  inputs:
    labels: numeric
    predictions: float
    variance: {dtype: float, broadcast: true, check: variance > 0, sample: [0.25, 3]}
  let:
    error: predictions - labels
    slope: error / variance
  forward: (log(variance) + error * slope) / 2
  grad:
    predictions: dout * slope
    labels: -dout * slope
    variance: dout * (0.5 / variance - 0.5 * slope * slope)
  examples:
    - {labels: [0], predictions: [2], variance: 1, out: 2}
    - {labels: [1], predictions: [1], variance: 4, out: 0.6931471805599453}
