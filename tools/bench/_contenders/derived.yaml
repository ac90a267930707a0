# Catalogue ops as a user would write them: the same options, and no `grad`.

mean_squared_error:
  loss: true
  inputs: {labels: numeric, predictions: float}
  forward: (predictions - labels) ** 2

huber_loss:
  loss: true
  inputs: {labels: numeric, predictions: float}
  attrs:
    delta: {default: 1.0, check: delta > 0}
  let:
    error: abs(predictions - labels)
  forward: where(error <= delta, error * error / 2, delta * (error - delta / 2))

pinball_loss:
  loss: true
  inputs: {labels: numeric, predictions: float}
  attrs: {quantile: 0.5}
  let:
    error: labels - predictions
  forward: maximum(quantile * error, (quantile - 1) * error)

sigmoid_cross_entropy:
  loss: true
  inputs: {labels: numeric, logits: float}
  attrs: {label_smoothing: 0.0}
  let:
    target: labels * (1 - label_smoothing) + label_smoothing / 2
  forward: softplus(logits) - logits * target

sigmoid_focal_loss:
  loss: true
  inputs: {labels: numeric, logits: float}
  attrs: {gamma: 2.0, alpha: 0.25}
  let:
    chance: sigmoid(logits)
    miss: labels * (1 - chance) + (1 - labels) * chance
    balance: alpha * labels + (1 - alpha) * (1 - labels)
  forward: balance * miss ** gamma * (softplus(logits) - logits * labels)

tweedie_loss:
  loss: true
  inputs: {labels: numeric, predictions: float}
  attrs: {power: 1.5}
  let:
    mean: exp(predictions)
  forward: mean ** (2 - power) / (2 - power) - labels * mean ** (1 - power) / (1 - power)

cauchy_loss:
  loss: true
  inputs: {labels: numeric, predictions: float}
  attrs: {scale: 1.0}
  forward: scale ** 2 / 2 * log1p(((predictions - labels) / scale) ** 2)

softmax_cross_entropy:
  loss: true
  inputs: {labels: numeric, logits: float}
  attrs: {label_smoothing: 0.0}
  axis: -1
  let:
    target: labels * (1 - label_smoothing) + label_smoothing / row_size
  forward: -sum(target * log_softmax(logits))

sparse_softmax_cross_entropy:
  loss: true
  inputs:
    logits: float
    labels: {dtype: integer, per: row, check: 0 <= labels < row_size}
  axis: -1
  forward: -sum(where(row_index == labels, log_softmax(logits), 0))

layer_norm:
  inputs:
    x: float
    scale: {dtype: float, default: 1}
    bias: {dtype: float, default: 0}
  attrs: {epsilon: 1e-5}
  axis: -1
  let:
    centred: x - mean(x)
  forward: centred / sqrt(mean(centred ** 2) + epsilon) * scale + bias

gelu:
  inputs: {x: float}
  forward: x * (1 + erf(x / sqrt(2))) / 2
