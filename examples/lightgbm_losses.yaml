linex_loss:
  doc: >
    The linear-exponential loss. A prediction that is too low costs exponentially more, and one
    that is too high only linearly. Errors well under `scale` cost half their square.
  loss: true
  inputs:
    labels: numeric
    predictions: float
  attrs:
    scale: {default: 1, check: scale > 0}
  let:
    shortfall: (labels - predictions) / scale
  forward: scale ** 2 * (expm1(shortfall) - shortfall)
  examples:
    - {labels: [3], predictions: [3], out: 0}
    - {labels: [1], predictions: [0], out: 0.718281828459045}
