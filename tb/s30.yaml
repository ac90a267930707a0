u30:
  loss: true
  inputs:
    labels: numeric
    predictions: float
  attrs:
    expectile:
      default: 0.5
      check: 0 < expectile < 1
  forward: where(labels >= predictions, expectile, 1 - expectile) * (predictions -
    labels) ** 2
u31:
  loss: true
  inputs:
    labels: numeric
    predictions: float
    variance:
      dtype: float
      broadcast: true
      check: variance > 0
      sample:
      - 0.25
      - 3
  forward: (log(variance) + (predictions - labels) ** 2 / variance) / 2
u32:
  inputs:
    x: float
  forward: 0.5 * x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x ** 3)))
u33:
  inputs: &id001
    x: float
  forward: x * sigmoid(x)
u34:
  inputs: *id001
  forward: x / (1 + exp(-x))
u35:
  inputs:
    x: float
  forward: x * tanh(softplus(x))
u36:
  loss: true
  inputs:
    labels:
      dtype: numeric
      check: labels == 0 or labels == 1
    predictions: float
  forward: maximum(0, 1 - (2 * labels - 1) * predictions)
u37:
  loss: true
  inputs:
    labels:
      dtype: numeric
      check: labels == 0 or labels == 1
    predictions: float
  forward: maximum(0, 1 - (2 * labels - 1) * predictions) ** 2
u38:
  inputs:
    x:
      dtype: numeric
      sample:
      - 0.05
      - 1
  axis: all
  forward: -sum(x * log(x))
u39:
  inputs:
    x: numeric
  attrs:
    ddof: 0
  axis: all
  forward: sum((x - mean(x)) ** 2) / (row_size - ddof)
