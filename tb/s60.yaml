u60:
  loss: true
  inputs:
    labels: numeric
    predictions: float
  attrs:
    delta:
      default: 1.0
      check: delta > 0
  forward: where(abs(predictions - labels) <= delta, (predictions - labels) ** 2 /
    2, delta * abs(predictions - labels) - delta ** 2 / 2)
u61:
  loss: true
  inputs:
    labels: numeric
    predictions: float
  attrs:
    delta:
      default: 1.0
      check: 0 < delta < inf
  forward: delta ** 2 * (sqrt(1 + ((predictions - labels) / delta) ** 2) - 1)
u62:
  loss: true
  inputs:
    labels: numeric
    predictions: float
  forward: log(cosh(predictions - labels))
u63:
  loss: true
  inputs:
    labels: numeric
    predictions: float
  attrs:
    scale:
      default: 1.0
      check: 0 < scale < inf
  forward: scale ** 2 / 2 * log(1 + ((predictions - labels) / scale) ** 2)
u64:
  loss: true
  inputs:
    labels: numeric
    predictions: float
  axis: -1
  forward: 1 - sum(labels * predictions)
u65:
  inputs:
    x: numeric
    y: numeric
  forward: maximum(x, y)
u66:
  inputs:
    x: numeric
    low:
      dtype: numeric
      sample:
      - -1.5
      - 0
    high:
      dtype: numeric
      sample:
      - 0
      - 1.5
  forward: clip(x, low, high)
u67:
  inputs:
    x: float
  forward: 1 / (1 + exp(-x))
u68:
  inputs:
    x: float
  forward: log(1 + exp(x))
u69:
  inputs:
    x: float
  forward: -log(1 + exp(-x))
