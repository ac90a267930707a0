hinge_loss:
  doc: The margin loss of a support vector machine, for labels of 0 and 1.
  loss: true
  inputs:
    labels: {dtype: numeric, check: labels == 0 or labels == 1}
    predictions: float
  let:
    side: 2 * labels - 1
    shortfall: 1 - side * predictions
    active: heaviside(shortfall, 0)
  forward: maximum(shortfall, 0)
  grad:
    predictions: -dout * side * active
    labels: -2 * dout * weigh(active, predictions)
  names: {nd4j: hinge_loss}
  examples:
    - {labels: [1, 0, 1], predictions: [0.25, 0.5, 3], reduction: none, out: [0.75, 1.5, 0]}

log_loss:
  doc: Binary cross-entropy of probabilities. `epsilon` keeps the logarithms finite.
  loss: true
  inputs:
    labels: {dtype: numeric, sample: [0, 1]}
    predictions: {dtype: float, sample: [0.05, 0.95]}
  attrs:
    epsilon: {default: 1e-7, check: epsilon >= 0}
  let:
    hit: predictions + epsilon
    miss: 1 - predictions + epsilon
    # Near 1, a rounded sum has lost what its logarithm is made of, so put that back.
    log_hit: log(hit) + where(0.5 < hit < 2, (predictions - hit + epsilon) / hit, 0)
    log_miss: log(miss) + where(0.5 < miss < 2, (1 - miss - predictions + epsilon) / miss, 0)
  forward: -weigh(labels, log_hit) - weigh(1 - labels, log_miss)
  grad:
    predictions: dout * (where(labels == 1, 0, (1 - labels) / miss) - where(labels == 0, 0, labels / hit))
    labels: dout * (log_miss - log_hit)
  names: {nd4j: log_loss}
  examples:
    - {labels: [1, 0], predictions: [0.5, 0.5], epsilon: 0, out: 0.6931471805599453}

sigmoid_cross_entropy:
  doc: Binary cross-entropy of logits. `label_smoothing` moves the labels towards 1/2.
  loss: true
  inputs:
    labels: {dtype: numeric, sample: [0, 1]}
    logits: float
  attrs:
    label_smoothing: {default: 0, check: 0 <= label_smoothing <= 1}
  let:
    odds: exp(-abs(logits))
    # The class that the logit speaks against: its probability, and its share of the label.
    unlikely: odds / (1 + odds)
    share: where(logits < 0, labels, 1 - labels) * (1 - label_smoothing) + label_smoothing / 2
  forward: weigh(share, abs(logits)) + log1p(odds)
  grad:
    logits: dout * where(logits < 0, unlikely - share, share - unlikely)
    labels: -dout * weigh(1 - label_smoothing, logits)
  hess:
    logits: unlikely / (1 + odds)
  names: {nd4j: sigm_cross_entropy_loss}
  examples:
    - {labels: [1, 0], logits: [0, 0], out: 0.6931471805599453}

weighted_cross_entropy_with_logits:
  doc: Binary cross-entropy of logits, with the positive class's term scaled by `pos_weight`.
  loss: true
  reduction: none
  inputs:
    targets: {dtype: numeric, sample: [0, 1]}
    logits: float
    pos_weight: {dtype: numeric, broadcast: true, sample: [0.5, 3]}
  let:
    odds: exp(-abs(logits))
    positive: pos_weight * targets
    negative: 1 - targets
    positive_loss: maximum(-logits, 0) + log1p(odds)
    negative_loss: maximum(logits, 0) + log1p(odds)
  forward: weigh(positive, positive_loss) + weigh(negative, negative_loss)
  grad:
    logits: dout * where(logits < 0, negative * odds - positive, negative - positive * odds) / (1 + odds)
    targets: dout * (weigh(pos_weight, positive_loss) - negative_loss)
    pos_weight: dout * weigh(targets, positive_loss)
  hess:
    logits: (positive + negative) * odds / (1 + odds) ** 2
  names: {nd4j: weighted_cross_entropy_with_logits}
  examples:
    - {targets: [1, 0], logits: [0, 0], pos_weight: 2, out: [1.3862943611198906, 0.6931471805599453]}
