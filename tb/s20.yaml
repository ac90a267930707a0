u20:
  loss: true
  inputs: &id001
    labels:
      dtype: numeric
      sample:
      - 0
      - 1
    logits: float
  attrs: &id002
    label_smoothing:
      default: 0
      check: 0 <= label_smoothing <= 1
  axis: -1
  forward: sum(labels) * logsumexp(logits) - sum(labels * logits)
u21:
  loss: true
  inputs: *id001
  attrs: *id002
  axis: -1
  forward: -sum(labels * log_softmax(logits))
u22:
  loss: true
  inputs:
    labels:
      dtype: numeric
      sample:
      - 0.05
      - 1
    logits: float
  axis: -1
  forward: sum(labels * (log(labels) - log_softmax(logits)))
u23:
  loss: true
  inputs:
    labels:
      dtype: numeric
      sample:
      - 0
      - 5
    predictions: float
  forward: exp(predictions) - labels * predictions
u24:
  loss: true
  inputs:
    labels:
      dtype: numeric
      sample:
      - 0.1
      - 5
    predictions: float
  forward: predictions + labels * exp(-predictions)
u25:
  loss: true
  inputs:
    labels:
      dtype: numeric
      sample:
      - 0
      - 5
    predictions: float
  attrs:
    power:
      default: 1.5
      check: 1 < power < 2
  forward: exp((2 - power) * predictions) / (2 - power) - labels * exp((1 - power)
    * predictions) / (1 - power)
u26:
  inputs:
    x: numeric
    y: numeric
  axis: -1
  forward: sum(x * y) / (sqrt(sum(x * x)) * sqrt(sum(y * y)))
u27:
  inputs:
    x: numeric
    y: numeric
  axis: -1
  forward: sqrt(sum((x - y) ** 2))
u28:
  inputs:
    x: numeric
    y: numeric
  axis: -1
  forward: sum(abs(x - y))
u29:
  loss: true
  inputs:
    labels: numeric
    predictions: float
  attrs:
    quantile:
      default: 0.5
      check: 0 <= quantile <= 1
  forward: where(labels >= predictions, quantile * (labels - predictions), (1 - quantile)
    * (predictions - labels))
