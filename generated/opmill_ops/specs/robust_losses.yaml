pseudo_huber_loss:
  doc: A smooth `huber_loss`, quadratic near the label and of slope `delta` far from it.
  loss: true
  inputs:
    labels: numeric
    predictions: float
  attrs:
    delta: {default: 1.0, check: 0 < delta < inf}
  let:
    error: predictions - labels
    root: sqrt(1 + (error * (1 / delta)) ** 2)
    slope: where(isinf(error), copysign(delta, error), error / root)
  # This is delta ** 2 * (root - 1), which as written would cancel near the label.
  forward: where(isinf(error), inf, error * (error / (1 + root)))
  grad:
    predictions: dout * slope
    labels: -dout * slope
  hess:
    predictions: (1 / root) ** 3
  examples:
    - {labels: [0, 1], predictions: [4, 1], delta: 3, reduction: none, out: [6, 0]}

log_cosh_loss:
  doc: The log of the error's hyperbolic cosine, quadratic near the label and linear far from it.
  loss: true
  inputs:
    labels: numeric
    predictions: float
  let:
    error: predictions - labels
    # Beyond 20 the loss is a straight line, to the last bit.
    curved: minimum(abs(error), 20)
    growth: expm1(curved)
    cosh_less_1: 0.5 * growth * (growth / (1 + growth))
  forward: log1p(cosh_less_1) + (abs(error) - curved)
  grad:
    predictions: dout * tanh(error)
    labels: -dout * tanh(error)
  examples:
    - {labels: [0], predictions: [1], out: 0.4337808304830272}
    - {labels: [0], predictions: [-200], out: 199.30685281944005}

cauchy_loss:
  doc: Quadratic within `scale` of the label and logarithmic beyond, so outliers hardly pull at all.
  loss: true
  inputs:
    labels: numeric
    predictions: float
  attrs:
    scale: {default: 1.0, check: 0 < scale < inf}
  let:
    error: predictions - labels
    excess: (error * (1 / scale)) ** 2
    trust: 1 / (1 + excess)
  # A tiny `excess` may underflow where the loss does not.
  forward: where(excess < 1e-17, error * (error / 2), scale ** 2 / 2 * log1p(excess))
  grad:
    predictions: dout * weigh(trust, error)
    labels: -dout * weigh(trust, error)
  hess:
    predictions: trust * (2 * trust - 1)
  examples:
    - {labels: [0, 1], predictions: [2, 1], scale: 2, reduction: none, out: [1.3862943611198906, 0]}
