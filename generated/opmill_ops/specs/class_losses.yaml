# The helpers are in softmax.yaml.

softmax_cross_entropy:
  doc: Cross-entropy of logits against a weight for each class, which need not sum to 1.
  loss: true
  inputs:
    labels: {dtype: numeric, sample: [0, 1]}
    logits: float
  attrs:
    label_smoothing: {default: 0, check: 0 <= label_smoothing <= 1}
  axis: -1
  let:
    targets: labels * (1 - label_smoothing) + label_smoothing / row_size
    mass: sum(targets)
  forward: mass * log1p(_other_odds(logits)) - sum(weigh(targets, _shifted(logits)))
  grad:
    logits: -dout * _unexplained(logits, targets)
    labels: dout * weigh(label_smoothing - 1, log_softmax(logits))
  hess:
    logits: mass * _curvature(logits)
  names: {nd4j: softmax_cross_entropy_loss}
  examples:
    - {labels: [[0, 1]], logits: [[3, 3]], out: 0.6931471805599453}

sparse_softmax_cross_entropy:
  doc: Cross-entropy of logits against the index of each row's class.
  loss: true
  reduction: none
  inputs:
    logits: float
    labels: {dtype: integer, per: row, check: 0 <= labels < row_size}
  axis: -1
  let:
    is_label: row_index == labels
    shifted: _shifted(logits)
    odds: exp(shifted)
    picked: sum(where(is_label, shifted, 0))
    wrong_odds: sum(where(is_label, 0, odds))
    # The total odds less 1. It is negative only in a row that is all -inf.
    others: wrong_odds + expm1(picked)
    scale: where(others == -1, 0, 1 / (1 + others))
    miss: where(others == -1, 1, wrong_odds * scale)
  forward: where(others == -1, inf, log1p(others) - picked)
  grad:
    logits: dout * where(is_label, -miss, odds * scale)
  hess:
    logits: _curvature(logits)
  names: {nd4j: sparse_softmax_cross_entropy_loss_with_logits}
  examples:
    - {logits: [[3, 3]], labels: [1], out: [0.6931471805599453]}
