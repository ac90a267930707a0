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

sigmoid_cross_entropy:
  loss: true
  inputs: {labels: numeric, logits: float}
  attrs: {label_smoothing: 0.0}
  let:
    target: labels * (1 - label_smoothing) + label_smoothing / 2
  forward: softplus(logits) - logits * target

softmax_cross_entropy:
  loss: true
  inputs: {labels: numeric, logits: float}
  attrs: {label_smoothing: 0.0}
  axis: -1
  let:
    target: labels * (1 - label_smoothing) + label_smoothing / row_size
  forward: -sum(target * log_softmax(logits))
