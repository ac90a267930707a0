u10:
  inputs:
    x: numeric
    y:
      dtype: numeric
      sample:
      - 0.1
      - 4
  forward: where(x == 0, 0, x * log(y))
u11:
  loss: true
  inputs:
    labels:
      dtype: numeric
      sample:
      - 0
      - 1
    predictions:
      dtype: float
      sample:
      - 0.05
      - 0.95
  attrs:
    epsilon:
      default: 1e-7
      check: epsilon >= 0
  forward: -labels * log(predictions + epsilon) - (1 - labels) * log(1 - predictions
    + epsilon)
u12:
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
  forward: -labels * log(sigmoid(logits)) - (1 - labels) * log(1 - sigmoid(logits))
u13:
  loss: true
  inputs: *id001
  attrs: *id002
  forward: maximum(logits, 0) - logits * labels + log1p(exp(-abs(logits)))
u14:
  loss: true
  inputs: *id001
  attrs: *id002
  forward: log(1 + exp(logits)) - logits * labels
u15:
  loss: true
  inputs: *id001
  attrs: *id002
  forward: labels * softplus(-logits) + (1 - labels) * softplus(logits)
u16:
  loss: true
  reduction: none
  inputs: &id003
    targets:
      dtype: numeric
      sample:
      - 0
      - 1
    logits: float
    pos_weight:
      dtype: numeric
      broadcast: true
      sample:
      - 0.5
      - 3
  forward: (1 - targets) * logits + (1 + (pos_weight - 1) * targets) * softplus(-logits)
u17:
  loss: true
  reduction: none
  inputs: *id003
  forward: -pos_weight * targets * log_sigmoid(logits) - (1 - targets) * log_sigmoid(-logits)
u18:
  loss: true
  inputs:
    labels:
      dtype: numeric
      sample:
      - 0
      - 1
    logits: float
  attrs:
    gamma:
      default: 2.0
      check: 0 <= gamma < inf
    alpha:
      default: 0.25
      check: 0 <= alpha <= 1
  forward: -alpha * labels * (1 - sigmoid(logits)) ** gamma * log(sigmoid(logits))
    - (1 - alpha) * (1 - labels) * sigmoid(logits) ** gamma * log(1 - sigmoid(logits))
u19:
  loss: true
  inputs:
    labels:
      dtype: numeric
      sample:
      - 0
      - 1
    logits: float
  attrs:
    label_smoothing:
      default: 0
      check: 0 <= label_smoothing <= 1
  axis: -1
  forward: -sum(labels * log(softmax(logits)))
